"""`paneproof unpin`."""

import click

from paneproof.cli import options, output
from paneproof.panes.pins import unpin


@click.command("unpin")
@click.argument("pane")
@options.shared_options
@output.reported()
def command(pane: str) -> None:
    """Take the pin off a pane."""
    output.say(unpin(pane, options.context()), f"Pane {pane} is not pinned any more.")
