from paneproof.agents.interim import Old


class Claude(Old):
    kind = "claude"
    prunes_conversations = True
    safe_switches = safe_options = frozenset()


OLD = Claude()
