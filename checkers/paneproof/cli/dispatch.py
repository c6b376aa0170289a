"""`paneproof apply`, `status`, `capture` and `dismiss`. Each loads its job only when it is run."""

import os
from typing import Any

import click

from paneproof.cli import options, output
from paneproof.core.errors import PaneproofError
from paneproof.core.model import Json
from paneproof.core.text import inert
from paneproof.dispatch import advice
from paneproof.dispatch.advice import BLANKS, FILL_IN
from paneproof.dispatch.context import Context
from paneproof.dispatch.order import DEFAULT_REASON, EFFORTS, Order, checked_reason

_COLOURS = {"ready": "green", "needs-record": "green", "idle": "green", "preserved": "red"}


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
def apply_command(startup_timeout: float, **order: Any) -> None:
    """Send one assignment to Codex in a new workspace, with its origin on record.

    Words after `--` go to Codex as they are. No permission flag is added, and nothing is retried.
    If a dialog stops it, answer that and run the same command again.
    """
    from paneproof.dispatch.apply import Attempt

    result = Attempt(Order(**order), options.context(), startup_timeout).run()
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


@click.command("status")
@options.prompt_ending_option
@options.shared_options
@output.reported()
def status_command(endings: tuple[str, ...]) -> None:
    """List what waits, with its verdict and the next command. It changes nothing."""
    from paneproof.dispatch.status import status

    context = options.context()
    items, state = status(context, prompt_endings=endings), context.paths.state
    if output.wants_json() or not items:
        missing = "" if os.path.exists(state) else ", which does not exist"
        output.say(items, f"Nothing waits in {state}{missing}.")
    else:
        _show_items([_shortest_way(context, item) for item in items])


def _shortest_way(context: Context, item: Json) -> Json:
    """For a person, one `close` takes the place of a record and its recovery."""
    if not item["close_recovers"]:
        return item
    command = context.command("close", item["pane_id"])
    return item | {"next": command, "reason": "Every proof holds."}


def _show_items(items: list[Json]) -> None:
    """The table stays narrow. Reasons and commands follow it, where they have the whole width."""
    from paneproof.cli import terminal

    table, plain = terminal.table("#", "Kind", "Task", "Id", "Pane", "Verdict"), terminal.plain
    for number, item in enumerate(items, 1):
        cells = number, item["kind"], item["task"] or "", item["id"], item["pane_id"] or ""
        table.add_row(*map(plain, cells), plain(item["verdict"], _colour(item)))
    terminal.show(table)
    for number, item in enumerate(items, 1):
        terminal.show("", plain(f"{number}. ", f"bold {_colour(item)}") + plain(_reason(item)))
        # A worker's refusals only say why it is not closable. Nothing is wrong with that.
        refusals = [] if item["kind"] == "worker" else item["refusals"]
        for help in dict.fromkeys(refusal["help"] for refusal in refusals):
            terminal.show_command("help:", help, style="")
        if item["next"]:
            terminal.show_command("next:", item["next"])
    if any(BLANKS["source"] in (item["next"] or "") for item in items):
        terminal.show("", plain(f"{FILL_IN} `capture --all` takes every dispatch at once.", "dim"))


def _colour(item: Json) -> str:
    return _COLOURS.get(item["verdict"], "yellow")


def _reason(item: Json) -> str:
    reason = str(item["reason"])
    for refusal in item["refusals"]:
        coded = f"{refusal['message']} [{refusal['code']}]"
        is_said = refusal["message"] in reason
        reason = reason.replace(refusal["message"], coded, 1) if is_said else f"{reason} {coded}"
    return reason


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
def capture_command(
    dispatch: str | None, every: bool, endings: tuple[str, ...], **words: Any
) -> None:
    """Write the record that `reconcile-bootstrap` needs for a failed dispatch."""
    from paneproof.dispatch.capture import capture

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
    _fail_if_any(failed, f"{len(failed)} of {len(results)} dispatches got no record.")


def _fail_if_any(failed: list[Json], message: str) -> None:
    if failed:
        ids = [each["dispatch"] for each in failed]
        raise PaneproofError(failed[0]["error"], message, failed_dispatches=ids)


@click.command("dismiss")
@click.argument("names", metavar="[DISPATCH]...", nargs=-1)
@click.option("--all", "every", is_flag=True, help="All that are gone; with --close, all.")
@click.option("--close", is_flag=True, help="First close each pane, on the proof for any pane.")
@click.option("--reason", metavar="TEXT", default=DEFAULT_REASON, help="Why nothing can be proved.")
@options.shared_options
@output.reported()
def dismiss_command(names: tuple[str, ...], every: bool, close: bool, reason: str) -> None:
    """Give up on dispatches whose panes are gone. Name each by its id, its task or its pane."""
    from paneproof.dispatch.dismiss import dismiss, dismiss_many, dispatches_named

    if every == bool(names):
        raise click.UsageError("Give either DISPATCH or --all.")
    context, reason = options.context(), checked_reason(reason)
    if len(names) == 1 and dispatches_named(context, names, close) == [names[0]]:
        result = dismiss(names[0], context, reason=reason, close=close)
        output.say(result, _dismissal_line(result))
        return
    results = dismiss_many(names or None, context, reason=reason, close=close)
    failed = [each for each in results if "error" in each]
    if output.wants_json():
        output.print_json(results)
    else:
        click.echo("".join(f"{inert(_dismissal_line(each))}\n" for each in results), nl=False)
        click.echo(f"Dismissed {len(results) - len(failed)} of {len(results)}.")
    _fail_if_any(failed, f"{len(failed)} of {len(results)} dispatches were not dismissed.")


def _dismissal_line(result: Json) -> str:
    if "error" in result:
        helps = (each["help"] for each in result["details"].get("refusals", []))
        return " ".join([f"Kept {result['dispatch']}: {result['message']}", *dict.fromkeys(helps)])
    closed = f" Its pane is closed, receipt {result['receipt']}." if "receipt" in result else ""
    return f"Dismissed {result['dispatch']}.{closed} Whether it did any work is unknown."
