"""Claude Code: its command line and its screens."""

import re
from collections.abc import Sequence
from itertools import takewhile
from typing import ClassVar

from msgspec.structs import replace

from paneproof.agents.claude import limits as claude_limits
from paneproof.agents.composer import AgentScreen, Composer, Markers
from paneproof.agents.interim import OPEN_TURN, Old, Pending, Work
from paneproof.agents.probed import Probed, Usage
from paneproof.core.model import Command, Json, Role
from paneproof.screen.styles import Row

# With one of these, Claude starts with an earlier conversation.
RESUMING = {"-r", "--resume", "-c", "--continue", "--fork-session", "--from-pr", "--teleport"}
_NAMES_A_CONVERSATION = RESUMING | {"--session-id"}
_SUBCOMMAND = (
    "accept-program|agents|attach|auth|auto-mode|doctor|gateway|import|install|logs|mcp|plugins?"
    "|purge|remote-control|respawn|rm|setup-token|stop|kill|ultrareview|update|upgrade"
)
_ALLOW_BYPASS = "--allow-dangerously-skip-permissions"
# The footer's words for each value of --permission-mode.
_MODES = {
    "manual mode": "default",
    "accept edits": "acceptEdits",
    "plan mode": "plan",
    "auto mode": "auto",
    "don't ask": "dontAsk",
    "bypass permissions": "bypassPermissions",
}
_MODE = rf"(?:⏸|⏵⏵) ({'|'.join(_MODES)}) on\b"
_CONTINUES = "Continuing automatically"


class _Composer(Composer):
    markers = Markers("❯ ", "/usage")
    banner = r"[█▌─] +Claude Code v\d"

    def shows_work(self, screen: AgentScreen) -> bool:
        return bool(OLD.work_shown(screen))

    def may_start(self, rows: list[Row], index: int) -> bool:
        # The glyph also starts the echo of a prompt, and many a shell's prompt. Neither is ruled.
        return index > 0 and rows[index - 1].text.lstrip().startswith("──")

    def offers_to_close(self, row: str) -> bool:
        return _CONTINUES not in row and super().offers_to_close(row)

    def without_cursor(self, first: Row) -> Row:
        # Inline, it draws its cursor on the first letter of a hint, and leaves that letter bright.
        is_hint = len(first.bright.rstrip()) == 2 and len(first.text.rstrip()) > 2
        return first._replace(bright="") if is_hint else first

    def hides_a_draft(self, above: tuple[str, ...], footer: str) -> bool:
        # The notice stands above the composer on the full screen, and below it inline.
        return any(re.search(r"(?<![/\w-])draft stashed", row) for row in (*above[-3:], footer))


class Claude(Old, Probed):
    kind = "claude"
    composer = _Composer()
    starter: ClassVar[Json] = {
        "usage_marker": "Current week",
        "clear_prompt": "/clear",
        "tier": {"model": "claude-haiku-4-5"},
    }
    # It would otherwise draw a predicted prompt in its composer.
    probe_env: ClassVar = {"CLAUDE_CODE_ENABLE_PROMPT_SUGGESTION": "false"}
    prunes_conversations = marks_notices_as_replies = True
    config_variable = "CLAUDE_CONFIG_DIR"
    bypass_flag = "--dangerously-skip-permissions"
    safe_switches = frozenset(
        {bypass_flag, _ALLOW_BYPASS, "--restricted", "--safe-mode", "--bare", "--strict-mcp-config"}
        | {"--disable-slash-commands", "--chrome", "--no-chrome", "--ide", "--brief", "--verbose"}
    )
    safe_options = frozenset(
        {"--model", "--fallback-model", "--effort", "--autocompact", "--permission-mode"}
        | {"--agent", "--setting-sources", "--teammate-mode"}
    )

    def tier_arguments(self, model: str, effort: str | None) -> list[str]:
        return ["--model", model, *(["--effort", effort] if effort else [])]

    def read_command(self, sha256: str, arguments: Sequence[str]) -> Command:
        first = "".join(arguments[:1])
        if first == "daemon":  # It runs the background sessions of every pane.
            return Command(sha256, Role.DAEMON, self.kind)
        options = set(takewhile("--".__ne__, arguments))
        if re.fullmatch(_SUBCOMMAND, first) or options & {"-p", "--print"}:
            return Command(sha256, Role.OTHER, self.kind)
        command = super().read_command(sha256, arguments)
        lost = (name for name in command.dropped if name not in _NAMES_A_CONVERSATION)
        return replace(command, dropped=tuple(lost))

    def resume_arguments(self, conversation: str | None, options: Sequence[str]) -> list[str]:
        return [*options, "--resume", *([conversation] if conversation else [])]

    def options_now(
        self, launched: Sequence[str], changed: dict[str, str], footer: str
    ) -> tuple[str, ...]:
        """The safe options of its launch, with the values that they have since been given.

        Only the footer shows a change of the permission mode before the next prompt.
        """
        words = iter(launched)
        options = {word: next(words) if word in self.safe_options else "" for word in words}
        options |= {name: value for name, value in changed.items() if self.is_safe(name, value)}
        if shown := re.findall(_MODE, footer):
            options["--permission-mode"] = mode = _MODES[shown[-1]]
            if mode != "bypassPermissions" and self.bypass_flag in options:
                options[_ALLOW_BYPASS] = options.pop(self.bypass_flag)
        return tuple(word for pair in options.items() for word in pair if word)

    def work_shown(self, screen: AgentScreen) -> list[Pending]:
        """Its records call it idle while it watches a WebSocket, or waits for a limit to reset."""
        footer, shown = screen.footer, []
        if "to edit queued messages" in screen.text.split("\n")[len(screen.above)]:
            shown.append(Pending(Work.QUEUED, "has a prompt in its queue"))
        # Only the footer counts, since a reply above the composer can hold any words.
        if "esc to interrupt" in footer:
            shown.append(OPEN_TURN)
        if re.search(rf"{_MODE}(?: \(.*?\))? · \d|↓ to manage", footer):
            shown.append(Pending(Work.BACKGROUND, "shows a task in the background"))
        elif not _has_room_for_tasks(footer):
            shown.append(Pending(Work.BACKGROUND, "has no room to show its background tasks"))
        if _CONTINUES in footer:
            shown.append(Pending(Work.SCHEDULE, "will continue when its usage limit resets"))
        return shown

    def opens_limits(self, text: str) -> bool:
        return claude_limits.is_usage_view(text)

    def read_limits(self, rows: list[str]) -> Usage:
        return claude_limits.read_limits(rows)


def _has_room_for_tasks(footer: str) -> bool:
    """Tasks are counted after the mode, and a count that does not fit is left out with no sign."""
    rule, mode = footer.partition("\n")[0], re.search(rf"(?m)^.*{_MODE}", footer)
    return len(rule) >= len(mode[0] if mode else "  ⏵⏵ bypass permissions on") + len(" · 1  ")


OLD = Claude()
