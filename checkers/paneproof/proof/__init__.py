"""The pure layer: evidence in, proofs and refusals out. No file, socket, clock or process.

Start at `policy`, which lists what each job must prove.
"""
