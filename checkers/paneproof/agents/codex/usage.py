from paneproof.agents.codex.old import OLD

PROBED = OLD
