"""A mock of the services that the real Codex and Claude Code call, a model among them."""
