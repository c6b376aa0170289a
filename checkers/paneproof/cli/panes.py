"""`check`, `sleep`, `wake`, `close`, `sweep`, `pin` and `unpin`."""

import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

import click

from paneproof import api
from paneproof.cli import options, output, pane_report
from paneproof.cli.options import F
from paneproof.core.errors import PaneproofError
from paneproof.core.text import seconds_in
from paneproof.panes import targets
from paneproof.panes.result import PaneResult, PaneVerdict

_NAMING = "A PANE is an id (%3 in tmux, w1:p2 in Herdr), a place (app:3.0) or a name."


def _complete(ctx: click.Context, parameter: click.Parameter, typed: str) -> list[str]:
    words: dict[str, None] = {}
    with ctx.scope(cleanup=False), suppress(PaneproofError):
        for listing in targets.running(options.context()).values():
            for pane in listing if isinstance(listing, list) else ():
                words |= dict.fromkeys([pane.id, *pane.names])
    return [word for word in words if word.startswith(typed) and word.isprintable()]


def _command(metavar: str, **settings: Any) -> Callable[[F], click.Command]:
    """A command whose argument names panes."""

    def decorate(function: F) -> click.Command:
        argument = click.argument("panes", metavar=metavar, shell_complete=_complete, **settings)
        reported = output.reported()(function)
        return click.command(epilog=_NAMING)(argument(options.everyday_options(reported)))

    return decorate


def _all_but(*verdicts: PaneVerdict) -> set[PaneVerdict]:
    return set(PaneVerdict) - set(verdicts)


@_command("[PANE]...", nargs=-1)
def check(panes: tuple[str, ...]) -> None:
    """Say which panes hold no work, and why the others must stay.

    It changes nothing. With no PANE, every pane is checked. Exits with 1 if a pane that was named
    is neither closable nor asleep.
    """
    failures = (
        _all_but(PaneVerdict.CLOSABLE, PaneVerdict.ASLEEP) if panes else {PaneVerdict.UNKNOWN}
    )
    pane_report.report(api.check(panes or None, options.context()), failures, advise=bool(panes))


@options.dry_run_option
@_command("PANE...", nargs=-1, required=True)
def sleep(panes: tuple[str, ...], dry_run: bool) -> None:
    """Prove that these agents hold no work, and put them to sleep.

    Each pane stays, and its agent comes back when you type there. Exits with 1 if one stays awake.
    """
    results = api.sleep(panes, options.context(), dry_run=dry_run)
    pane_report.report(results, _all_but(PaneVerdict.CLOSABLE, PaneVerdict.ASLEEP), advise=True)


@_command("PANE...", nargs=-1, required=True)
def wake(panes: tuple[str, ...]) -> None:
    """Wake these sleeping agents.

    Exits with 1 unless each one is seen to have its conversation open.
    """
    pane_report.report(api.wake(panes, options.context()), _all_but(PaneVerdict.AWAKE), advise=True)


@options.dry_run_option
@_command("PANE...", nargs=-1, required=True)
def close(panes: tuple[str, ...], dry_run: bool) -> None:
    """Prove that these panes hold no work, archive them, and close them.

    `paneproof restore` brings one back. Exits with 1 if one is not closed.
    """
    results = api.close(panes, options.context(), dry_run=dry_run)
    pane_report.report(results, _all_but(PaneVerdict.CLOSABLE, PaneVerdict.CLOSED), advise=True)


def _length(ctx: click.Context, parameter: click.Parameter, text: str) -> float:
    if (seconds := seconds_in(text)) is None:
        raise click.BadParameter("give a length such as 0, 90m, 1h30m or 3d")
    return seconds


@click.option("--yes", "-y", is_flag=True, help="Do not ask first. Off a terminal it is required.")
@options.dry_run_option
@click.option("--close", is_flag=True, help="Close every pane that is due, shells too.")
@click.option(
    "--idle",
    metavar="TIME",
    default="2h",
    show_default=True,
    callback=_length,
    help="How long a pane must have been idle: 0, 90m, 1h30m or 3d.",
)
@_command("[PANE]...", nargs=-1)
def sweep(panes: tuple[str, ...], idle: float, close: bool, dry_run: bool, yes: bool) -> None:
    """Put to sleep every agent that is idle, out of view and proved to hold no work.

    Dead panes are closed, and shells are left alone. With no PANE, every pane is looked at. A pane
    that is preserved is no failure. Exits with 1 only after a fault.
    """
    from paneproof.cli.progress import ProgressBar

    asks = not (yes or dry_run)
    if asks and (output.wants_json() or not (sys.stdin and sys.stdin.isatty())):
        raise click.UsageError("Nobody can be asked here. Give --yes to go ahead, or --dry-run.")
    shown: list[PaneResult] = []

    def confirm(results: Sequence[PaneResult]) -> bool:
        shown.extend(results)
        pane_report.show(results, is_sweep=True)
        return bool(question := pane_report.question(results)) and click.confirm(question)

    with ProgressBar("Sweeping") as progress:
        results = api.sweep(
            options.context(),
            panes=panes or None,
            idle=idle,
            close=close,
            dry_run=dry_run,
            confirm=confirm if asks else None,
            on_progress=progress.advance,
        )
    if asks and not (results := [each for each in results if each not in shown]):
        sys.exit(any(each.verdict is PaneVerdict.UNKNOWN for each in shown))
    pane_report.report(results, {PaneVerdict.UNKNOWN}, advise=False, is_sweep=True)


@_command("[PANE]", required=False)
def pin(panes: str | None) -> None:
    """Keep a pane open, and its agent awake. With no PANE, it is this one."""
    result = api.pin(panes, options.context())
    output.say(result, f"Pane {result['pane_id']} is pinned.")


@_command("[PANE]", required=False)
def unpin(panes: str | None) -> None:
    """Take the pin off a pane. With no PANE, it is this one."""
    result = api.unpin(panes, options.context())
    output.say(result, f"Pane {result['pane_id']} is not pinned any more.")
