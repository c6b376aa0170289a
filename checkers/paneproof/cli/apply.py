"""`paneproof apply`."""

from typing import Any

import click

from paneproof.cli import options, output
from paneproof.core.errors import PaneproofError
from paneproof.dispatch.apply import Dispatcher
from paneproof.dispatch.order import EFFORTS, Order


@click.command("apply")
@click.option("--task", metavar="NAME", required=True, help="What the work belongs to.")
@click.option("--role", metavar="WORD", required=True, help="Such as developer or reviewer.")
@click.option("--common", metavar="FILE", required=True, help="The rules that all workers share.")
@click.option("--brief", metavar="FILE", required=True, help="This worker's own job.")
@click.option("--model", metavar="NAME", required=True, help="The model for Codex.")
@click.option("--effort", type=click.Choice(EFFORTS), help="[default: Codex's own]")
@click.option("--report", metavar="FILE", required=True, help="Where the worker is to report.")
@click.option("--cwd", metavar="DIR", default=".", help="Where Codex runs. [default: here]")
@click.option("--source", metavar="TEXT", help="Who authorized the task, for a recovery's record.")
@click.option("--quote", metavar="TEXT", help="The words that authorized it.")
@options.seconds("--startup-timeout", 60, "How long Codex, and then its turn, may take to start.")
@click.argument("codex_args", metavar="[-- CODEX_ARG...]", nargs=-1)
@options.shared_options
@output.reported()
def command(startup_timeout: float, **order: Any) -> None:
    """Send one assignment to Codex in a new workspace, with its origin on record.

    Words after `--` go to Codex as they are. No permission flag is added, and nothing is retried.
    If a dialog stops it, answer that and run the same command again.
    """
    result = Dispatcher(Order(**order), options.context(), startup_timeout).run()
    where = f"{result['dispatch']} in pane {result['pane_id']}"
    if result["started"]:
        output.say(result, f"The turn of {where} has started.")
        return
    if output.wants_json():
        output.print_json(result)
    details = {key: result[key] for key in ("dispatch", "pane_id", "snapshot", "next")}
    if result["snapshot"] and not output.wants_json():
        details["next"] = None  # The message has the short way, which needs no record.
    if result["refusals"]:
        details["refusals"] = result["refusals"]
    message = f"No turn started for {where}. {result['message']}"
    raise PaneproofError("sent_but_not_started", message, **details)
