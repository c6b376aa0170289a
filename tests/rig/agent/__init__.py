"""A program that looks and behaves like Codex, Claude Code or Grok, and does no work.

It uses the standard library alone and imports nothing from outside this folder.
"""
