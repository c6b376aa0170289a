"""`paneproof dismiss`."""

import click

from paneproof.cli import options, output
from paneproof.recovery.dismiss import dismiss


@click.command("dismiss")
@click.argument("dispatch")
@click.option("--reason", metavar="TEXT", required=True, help="Why nothing can be proved.")
@options.shared_options
@output.reported()
def command(dispatch: str, reason: str) -> None:
    """Give up on a dispatch whose pane is gone. It closes nothing."""
    result = dismiss(dispatch, options.context(), reason=reason)
    output.say(result, f"Dismissed {dispatch}. Whether it did any work is unknown.")
