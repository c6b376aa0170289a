"""`paneproof closed`."""

import click

from paneproof.api import scrollback
from paneproof.cli import options, output, pane_report
from paneproof.core.text import inert
from paneproof.panes.closed import Receipt, closed

_RECOVERIES = "A recovery is not listed, but `paneproof closed RECEIPT` prints its screen."


@click.command("closed")
@click.argument("receipt", required=False)
@options.shared_options
@output.reported()
def command(receipt: str | None) -> None:
    """List the panes that were closed, or print what one of them showed."""
    if receipt is not None:
        text = scrollback(receipt, options.context())
        if options.given("format") == "json":  # Otherwise it stays text, for a pager or grep.
            output.print_json({"receipt": receipt, "scrollback": text})
        else:
            click.echo("\n".join(map(inert, text.expandtabs().split("\n"))), nl=False)
    elif (receipts := closed()) and not output.wants_json():
        _show(receipts)
    else:
        words = f"No ordinary pane has been closed yet. {_RECOVERIES}"
        output.say([each.as_json() for each in receipts], words)


def _show(receipts: list[Receipt]) -> None:
    from paneproof.cli import terminal

    rows = [
        (
            (
                each.receipt,
                each.at[:16].replace("T", " "),
                each.name,
                pane_report.short_folder(each.folder),
            ),
            each.error or each.occupant,
            "red" if each.error else "",
        )
        for each in receipts
    ]
    terminal.show_lines(("Receipt", "Closed (UTC)", "Name", "Folder"), "Held", rows)
