"""`paneproof pin`."""

import click

from paneproof.api import pin
from paneproof.cli import options, output


@click.command("pin")
@click.argument("pane")
@options.shared_options
@output.reported()
def command(pane: str) -> None:
    """Keep `close` and `sweep` from closing a pane."""
    output.say(pin(pane, options.context()), f"Pane {pane} is pinned.")
