"""`paneproof restore`."""

import click

from paneproof.cli import options, output
from paneproof.panes.restoring import restore


@click.command("restore")
@click.argument("receipt")
@options.shared_options
@output.reported()
def command(receipt: str) -> None:
    """Open a closed pane's folder again, and resume its conversation.

    `paneproof closed` lists the receipts. No prompt and no command is repeated.
    """
    back = restore(receipt, options.context())
    words = [f"Restored {back.name or back.receipt} as pane {back.pane_id}, in {back.folder}."]
    if back.conversation:
        words.append(f"It resumes the conversation {back.conversation}.")
    if back.candidates:
        words.append(f"Choose its conversation there. It is one of {', '.join(back.candidates)}.")
    if back.dropped_options:
        words.append(
            f"These options were not archived, so were left out: {' '.join(back.dropped_options)}."
        )
    if not back.agent:
        words.append(f"`paneproof closed {back.receipt}` prints its old output.")
    output.say(back.as_json(), " ".join(words))
