"""The evidence behind each close: how it is written, and how each released version is read."""
