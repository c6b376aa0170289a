"""Observers: all reading of files, Herdr and the process table, returned as frozen evidence."""
