from paneproof.agents.claude.old import OLD

PROBED = OLD
