"""How `check`, `close` and `sweep` end: one line or one object for each pane, and then a tally."""

import os
import sys
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence

from paneproof.cli import output
from paneproof.core.errors import PaneproofError
from paneproof.core.text import spelled
from paneproof.panes.result import PaneResult, PaneVerdict

_COLOURS = {PaneVerdict.CLOSABLE: "green", PaneVerdict.CLOSED: "green", PaneVerdict.UNKNOWN: "red"}
_FREED = {PaneVerdict.CLOSED: "freed", PaneVerdict.CLOSABLE: "to free"}


def report(
    results: Sequence[PaneResult], failures: Collection[PaneVerdict], *, advise: bool
) -> None:
    """Exit with 1 if any verdict is among `failures`. With `advise`, each refusal gets its help."""
    failed = [each for each in results if each.verdict in failures]
    if not output.wants_json():
        show(results, advise=advise)
        sys.exit(1 if failed else 0)
    output.print_json([each.as_json() for each in results])
    if failed:
        first = failed[0]
        code = first.error.code if first.error else first.refusals[0].rule.error
        message = " ".join(
            f"{each.pane_id or each.multiplexer}: {_reason(each)}" for each in failed[:10]
        )
        refusals = [refusal.as_json() for each in failed for refusal in each.refusals]
        details = {"panes": [each.pane_id for each in failed]} | (
            {"refusals": refusals} if refusals else {}
        )
        raise PaneproofError(code, message, **details)


def show(results: Sequence[PaneResult], *, advise: bool = False) -> None:
    from paneproof.cli import terminal

    if not results:
        terminal.show(terminal.plain("No pane is open in tmux or Herdr."))
        return
    rows = [(_cells(each), _words(each), _COLOURS.get(each.verdict, "yellow")) for each in results]
    terminal.show_lines(("Pane", "Name", "Folder", "Holds", "Idle", "Memory"), "Verdict", rows)
    helped: dict[tuple[str, str], list[str]] = defaultdict(list)  # the panes, by code and help
    for result in results if advise else ():
        for key in dict.fromkeys((each.rule.code, each.rule.help) for each in result.refusals):
            helped[key].append(result.pane_id)
    for (code, help), pane_ids in helped.items():
        whose = f" for {', '.join(pane_ids)}" if len(results) > 1 else ""
        terminal.show_command(f"help{whose} ({code}):", help, style="")
    terminal.show("", terminal.plain(tally(results), "bold"))


def tally(results: Sequence[PaneResult]) -> str:
    counts = Counter(each.verdict for each in results)
    parts = []
    for verdict in (each for each in PaneVerdict if counts[each]):
        memory = sum(each.memory_bytes or 0 for each in results if each.verdict is verdict)
        freed = f" ({size(memory)} {_FREED[verdict]})" if verdict in _FREED else ""
        parts.append(f"{counts[verdict]} {verdict}{freed}")
    return f"{len(results)} pane{'s' * (len(results) != 1)}: {', '.join(parts)}."


def size(count: int) -> str:
    """A number of bytes, for people."""
    return f"{count / 1e9:.1f} GB" if count >= 1e9 else f"{count / 1e6:.0f} MB"


def short_folder(folder: str) -> str:
    home = os.path.expanduser("~")
    return f"~{folder.removeprefix(home)}" if f"{folder}/".startswith(f"{home}/") else folder


def _cells(result: PaneResult) -> tuple[str, ...]:
    return (
        result.pane_id or result.multiplexer,
        result.name or "",
        short_folder(result.folder or ""),
        result.occupant or "",
        "" if result.idle_seconds is None else spelled(result.idle_seconds),
        size(result.memory_bytes) if result.memory_bytes else "",
    )


def _words(result: PaneResult) -> str:
    cut = " Only its last rows are archived." if result.scrollback_cut else ""
    if result.verdict is PaneVerdict.CLOSED:
        return f"closed, receipt {result.receipt}{'.' if cut else ''}{cut}"
    return f"{result.verdict}: {reason}" if (reason := _reason(result)) else result.verdict


def _reason(result: PaneResult) -> str:
    return result.error.message if result.error else " ".join(r.message for r in result.refusals)
