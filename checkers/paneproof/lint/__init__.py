"""Runs every check that needs no live pane. It takes no lock, writes nothing, asks no server."""
