"""How the commands for panes end: one line or one object for each pane, and then a tally."""

import os
import sys
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence

from paneproof.cli import output
from paneproof.core import rules
from paneproof.core.errors import PaneproofError
from paneproof.core.text import counted, spelled
from paneproof.panes.result import PaneResult, PaneVerdict

_GOOD = (PaneVerdict.CLOSABLE, PaneVerdict.CLOSED, PaneVerdict.ASLEEP, PaneVerdict.AWAKE)
_COLOURS = dict.fromkeys(_GOOD, "green") | {PaneVerdict.UNKNOWN: "red"}
_FREED = {PaneVerdict.CLOSABLE: "to free", PaneVerdict.CLOSED: "freed", PaneVerdict.ASLEEP: "freed"}
_HEADINGS = ("Pane", "Place", "Name", "Holds", "Idle", "Memory", "Verdict", "Subject")


def report(
    results: Sequence[PaneResult],
    failures: Collection[PaneVerdict],
    *,
    advise: bool,
    is_sweep: bool = False,
) -> None:
    """Exit with 1 if any verdict is among `failures`. With `advise`, each refusal gets its help."""
    failed = [each for each in results if each.verdict in failures]
    if not output.wants_json():
        show(results, advise=advise, is_sweep=is_sweep)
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


def show(results: Sequence[PaneResult], *, advise: bool = False, is_sweep: bool = False) -> None:
    from paneproof.cli import terminal

    if not results:
        terminal.show(terminal.plain("No pane is open in tmux or Herdr."))
        return
    # A sweep that puts agents to sleep has nothing to say of a shell.
    listed = [each for each in results if not (is_sweep and _is_shell_left_alone(each))]
    if rows := [(_cells(e), _COLOURS.get(e.verdict, "yellow"), _remarks(e)) for e in listed]:
        terminal.show_panes(_HEADINGS, rows)
    if shells := len(results) - len(listed):
        terminal.show(terminal.plain(f"{counted(shells, 'idle shell')} left alone.", "dim"))
    helped: dict[tuple[str, str], list[str]] = defaultdict(list)  # the panes, by code and help
    for result in results if advise else ():
        for key in dict.fromkeys((each.rule.code, each.rule.help) for each in result.refusals):
            helped[key].append(result.pane_id)
    for (code, help), pane_ids in helped.items():
        whose = f" for {', '.join(pane_ids)}" if len(results) > 1 else ""
        terminal.show_command(f"help{whose} ({code}):", help, style="")
    terminal.show("", terminal.plain(tally(results), "bold"))


def tally(results: Sequence[PaneResult]) -> str:
    by_word: dict[str, list[PaneResult]] = defaultdict(list)
    for result in sorted(results, key=lambda each: list(PaneVerdict).index(each.verdict)):
        by_word[_verdict(result)].append(result)
    parts = []
    for word, group in by_word.items():
        # A sleeper that is closed gave its memory back when it fell asleep.
        freeing = (e for e in group if e.verdict is PaneVerdict.ASLEEP or not e.was_asleep)
        memory, fate = sum(each.memory_bytes or 0 for each in freeing), _FREED.get(group[0].verdict)
        parts.append(f"{len(group)} {word}" + (f" ({size(memory)} {fate})" if fate else ""))
    return f"{counted(len(results), 'pane')}: {', '.join(parts)}."


def question(results: Sequence[PaneResult]) -> str:
    """What a sweep asks before it acts on this dry run. Empty if there is nothing to do."""
    counts = Counter(each.action for each in results if each.verdict is PaneVerdict.CLOSABLE)
    parts = [f"put {counted(counts['sleep'], 'agent')} to sleep"] if counts["sleep"] else []
    parts += [f"close {counted(counts['close'], 'pane')}"] if counts["close"] else []
    return f"{' and '.join(parts).capitalize()}?" if parts else ""


def size(count: int) -> str:
    """A number of bytes, for people."""
    return f"{count / 1e9:.1f} GB" if count >= 1e9 else f"{count / 1e6:.0f} MB"


def short_folder(folder: str) -> str:
    home = os.path.expanduser("~")
    return f"~{folder.removeprefix(home)}" if f"{folder}/".startswith(f"{home}/") else folder


def _is_shell_left_alone(result: PaneResult) -> bool:
    """Whether it holds no agent, and nothing but the sweep's own terms is said against it."""
    codes = {each.rule.code for each in result.refusals} - {rules.NOT_DUE.code, rules.IN_VIEW.code}
    return codes == {rules.NO_AGENT.code}


def _cells(result: PaneResult) -> tuple[str, ...]:
    name, place = result.name or "", result.place or ""
    return (
        result.pane_id or result.multiplexer,
        place,
        "" if name in (result.occupant, place.partition(":")[0]) else name,
        result.occupant or "",
        "" if result.idle_seconds is None else spelled(result.idle_seconds),
        size(result.memory_bytes) if result.memory_bytes else "",
        _verdict(result),
        result.subject or short_folder(result.folder or ""),
    )


def _verdict(result: PaneResult) -> str:
    can_sleep = result.verdict is PaneVerdict.CLOSABLE and result.action == "sleep"
    return "can sleep" if can_sleep else result.verdict


def _remarks(result: PaneResult) -> str:
    """Why it stays, and whatever else its user should know."""
    is_closed = result.verdict is PaneVerdict.CLOSED
    remarks = [
        "" if result.verdict is PaneVerdict.ASLEEP else _reason(result),
        f"Its receipt is {result.receipt}." if is_closed else "",
        "Only its last rows are archived." if is_closed and result.scrollback_cut else "",
        "Its last turn failed." if result.last_turn_failed else "",
        *result.notices,
    ]
    return " ".join(filter(None, remarks))


def _reason(result: PaneResult) -> str:
    return result.error.message if result.error else " ".join(r.message for r in result.refusals)
