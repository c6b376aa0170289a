"""This machine: its processes, terminals, files and locks."""
