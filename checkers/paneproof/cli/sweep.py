"""`paneproof sweep`."""

import sys
from collections.abc import Sequence

import click

from paneproof.api import sweep
from paneproof.cli import options, output, pane_report
from paneproof.cli.progress import ProgressBar
from paneproof.core.text import seconds_in
from paneproof.panes.result import PaneResult, PaneVerdict


def _length(ctx: click.Context, parameter: click.Parameter, text: str) -> float:
    if (seconds := seconds_in(text)) is None:
        raise click.BadParameter("give a length such as 0s, 90m, 2h or 3d")
    return seconds


@click.command("sweep")
@click.option(
    "--idle",
    metavar="TIME",
    default="2h",
    show_default=True,
    callback=_length,
    help="How long a pane must have been idle: 0s, 90m, 2h or 3d.",
)
@click.option("--close", is_flag=True, help="Close every pane that is due.")
@options.dry_run_option
@click.option("--yes", "-y", is_flag=True, help="Do not ask first. Off a terminal it is required.")
@options.shared_options
@output.reported()
def command(idle: float, close: bool, dry_run: bool, yes: bool) -> None:
    """Close every pane that is idle, out of view and proved to hold no work.

    A pane that is preserved is no failure. Exits with 1 only after a fault.
    """
    asks = not (yes or dry_run)
    if asks and (output.wants_json() or not (sys.stdin and sys.stdin.isatty())):
        raise click.UsageError("Nobody can be asked here. Give --yes to close, or --dry-run.")
    shown: list[PaneResult] = []

    def confirm(results: Sequence[PaneResult]) -> bool:
        shown.extend(results)
        pane_report.show(results)
        count = sum(each.verdict is PaneVerdict.CLOSABLE for each in results)
        return count > 0 and click.confirm(f"Close {count} pane{'s' * (count != 1)}?")

    with ProgressBar("Closing") as progress:
        results = sweep(
            options.context(),
            idle=idle,
            close=close,
            dry_run=dry_run,
            confirm=confirm if asks else None,
            on_progress=progress.advance,
        )
    if asks and not (results := [each for each in results if each not in shown]):
        sys.exit(any(each.verdict is PaneVerdict.UNKNOWN for each in shown))
    pane_report.report(results, {PaneVerdict.UNKNOWN}, advise=False)
