"""`paneproof status`."""

import os

import click

from paneproof.cli import options, output
from paneproof.core.model import Json
from paneproof.dispatch.advice import BLANKS, FILL_IN
from paneproof.dispatch.context import Context
from paneproof.dispatch.status import status

_COLOURS = {"ready": "green", "needs-record": "green", "idle": "green", "preserved": "red"}


@click.command("status")
@options.prompt_ending_option
@options.shared_options
@output.reported()
def command(endings: tuple[str, ...]) -> None:
    """List what waits, with its verdict and the next command. It changes nothing."""
    context = options.context()
    items, state = status(context, prompt_endings=endings), context.paths.state
    if output.wants_json() or not items:
        missing = "" if os.path.exists(state) else ", which does not exist"
        output.say(items, f"Nothing waits in {state}{missing}.")
    else:
        _show([_shortest_way(context, item) for item in items])


def _shortest_way(context: Context, item: Json) -> Json:
    """For a person, one `close` takes the place of a record and its recovery."""
    if not item["close_recovers"]:
        return item
    return item | {
        "next": context.command("close", item["pane_id"]),
        "reason": "Every proof holds.",
    }


def _show(items: list[Json]) -> None:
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
        for advice in dict.fromkeys(refusal["help"] for refusal in refusals):
            terminal.show_command("help:", advice, style="")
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
