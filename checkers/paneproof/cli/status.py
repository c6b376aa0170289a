"""`paneproof status`."""

import click

from paneproof.cli import options, output
from paneproof.jobs.status import status
from paneproof.proof.evidence import Json

_COLOURS = {"ready": "green", "needs-record": "green", "preserved": "red"}


@click.command("status")
@options.prompt_ending_option
@options.shared_options
@output.reported()
def command(endings: tuple[str, ...]) -> None:
    """List what waits, with its verdict and the next command. It changes nothing."""
    items = status(options.context(), prompt_endings=endings)
    if output.wants_json() or not items:
        output.say(items, "Nothing waits.")
    else:
        _show(items)


def _show(items: list[Json]) -> None:
    from paneproof.cli import terminal

    table, plain = terminal.table("#", "What", "Pane", "Verdict", "Why"), terminal.plain
    for number, item in enumerate(items, 1):
        why = plain(item["reason"])
        for advice in dict.fromkeys(refusal["help"] for refusal in item["refusals"]):
            why = why + "\n" + plain(f"help: {advice}", "cyan")
        verdict = plain(item["verdict"], _COLOURS.get(item["verdict"], "yellow"))
        what = plain(item["kind"], "dim") + "\n" + plain(item["id"])
        table.add_row(str(number), what, plain(item["pane_id"] or ""), verdict, why)
    terminal.show(table)
    for number, item in enumerate(items, 1):
        if item["next"]:
            terminal.show_command(f"{number}.", item["next"])
