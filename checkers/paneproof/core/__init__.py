"""All that an auditor must trust: the model, verdicts, rules, policies and the executor.

Start at `executor`, which is the only way to a close.
"""
