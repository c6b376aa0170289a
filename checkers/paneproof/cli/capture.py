"""`paneproof capture`."""

from typing import Any

import click

from paneproof.cli import options, output
from paneproof.core.errors import PaneproofError
from paneproof.dispatch import advice
from paneproof.dispatch.capture import capture


@click.command("capture")
@click.argument("dispatch", required=False)
@click.option("--all", "every", is_flag=True, help="Every dispatch that waits.")
@click.option("--reason", metavar="TEXT", required=True, help="Why the pane can go.")
@click.option("--source", metavar="TEXT", required=True, help="Who authorized the task, or where.")
@click.option("--quote", metavar="TEXT", required=True, help="The words that authorized it.")
@click.option(
    "--untouched",
    is_flag=True,
    help="Your word that nobody has used the shell. Lets a missing snapshot be taken now.",
)
@click.option("--origin-evidence", metavar="FILE", help="Process info saved while Codex ran.")
@options.prompt_ending_option
@options.shared_options
@output.reported()
def command(dispatch: str | None, every: bool, endings: tuple[str, ...], **words: Any) -> None:
    """Write the record that `reconcile-bootstrap` needs for a failed dispatch."""
    if every == (dispatch is not None):
        raise click.UsageError("Give either DISPATCH or --all.")
    context = options.context()
    results = capture(dispatch, context, prompt_endings=endings, **words)
    records = [each["record"] for each in results if "record" in each]
    failed = [each for each in results if "error" in each]
    if output.wants_json() or not results:
        output.say(results, f"No failed dispatch waits in {context.paths.state}.")
    else:
        from paneproof.cli import terminal

        terminal.show(terminal.plain(f"Wrote {len(records)} of {len(results)} records."))
        for each in failed:
            terminal.show_failure(f"{each['dispatch']}: {each['message']}", each["details"])
        if records:
            terminal.show_command("next:", advice.reconcile(context, records, endings))
    if failed:
        names = [each["dispatch"] for each in failed]
        message = f"{len(failed)} of {len(results)} dispatches got no record."
        raise PaneproofError(failed[0]["error"], message, failed_dispatches=names)
