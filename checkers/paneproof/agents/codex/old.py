"""What `read_command` still asks of Codex."""

from collections.abc import Sequence

from paneproof.agents.interim import Old


class _Codex(Old):
    kind, config_variable = "codex", "CODEX_HOME"
    safe_switches = safe_options = frozenset[str]()

    def resume_arguments(self, conversation: str | None, options: Sequence[str]) -> list[str]:
        return ["resume", *options, *([conversation] if conversation else [])]


OLD = _Codex()
