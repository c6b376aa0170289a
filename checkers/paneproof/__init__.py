"""Close a coding agent's Herdr pane only on proof that it holds no work."""
