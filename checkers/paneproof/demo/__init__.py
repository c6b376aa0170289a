"""What `paneproof demo` needs to run with nothing else installed: panes, and a Codex that fails."""
