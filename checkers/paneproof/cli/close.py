"""`paneproof close`."""

import click

from paneproof.api import close
from paneproof.cli import options, output, pane_report
from paneproof.panes.result import PaneVerdict


@click.command("close")
@click.argument("panes", metavar="PANE...", nargs=-1, required=True)
@options.shared_options
@output.reported()
def command(panes: tuple[str, ...]) -> None:
    """Prove that these panes hold no work, archive them, and close them.

    A PANE is %3 in tmux or w1:p2 in Herdr. Exits with 1 if one is not closed.
    """
    failures = set(PaneVerdict) - {PaneVerdict.CLOSED}
    pane_report.report(close(panes, options.context()), failures, advise=True)
