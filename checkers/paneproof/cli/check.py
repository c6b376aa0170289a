"""`paneproof check`."""

import click

from paneproof.api import check
from paneproof.cli import options, output, pane_report
from paneproof.panes.result import PaneVerdict


@click.command("check")
@click.argument("panes", metavar="[PANE]...", nargs=-1)
@options.shared_options
@output.reported()
def command(panes: tuple[str, ...]) -> None:
    """Say which panes hold no work, and why the others must stay.

    It changes nothing. A PANE is %3 in tmux or w1:p2 in Herdr; with none, every pane is checked.
    Exits with 1 if a pane that was named is not closable.
    """
    failures = set(PaneVerdict) - {PaneVerdict.CLOSABLE} if panes else {PaneVerdict.UNKNOWN}
    pane_report.report(check(panes or None, options.context()), failures, advise=bool(panes))
