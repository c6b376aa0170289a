"""`paneproof unpin`."""

import click

from paneproof.api import unpin
from paneproof.cli import options, output


@click.command("unpin")
@click.argument("pane")
@options.shared_options
@output.reported()
def command(pane: str) -> None:
    """Take the pin off a pane."""
    output.say(unpin(pane, options.context()), f"Pane {pane} is not pinned any more.")
