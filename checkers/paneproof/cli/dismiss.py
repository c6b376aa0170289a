"""`paneproof dismiss`."""

import click

from paneproof.cli import options, output
from paneproof.core.errors import PaneproofError
from paneproof.core.model import Json
from paneproof.core.text import inert
from paneproof.dispatch.dismiss import DEFAULT_REASON, dismiss, dismiss_many, dispatches_named
from paneproof.dispatch.order import checked_reason


@click.command("dismiss")
@click.argument("names", metavar="[DISPATCH]...", nargs=-1)
@click.option(
    "--all", "every", is_flag=True, help="All that are gone, or with --close all that wait."
)
@click.option("--close", is_flag=True, help="First close each pane, on the proof for any pane.")
@click.option("--reason", metavar="TEXT", default=DEFAULT_REASON, help="Why nothing can be proved.")
@options.shared_options
@output.reported()
def command(names: tuple[str, ...], every: bool, close: bool, reason: str) -> None:
    """Give up on dispatches whose panes are gone. Name each by its id, its task or its pane."""
    if every == bool(names):
        raise click.UsageError("Give either DISPATCH or --all.")
    context, reason = options.context(), checked_reason(reason)
    if len(names) == 1 and dispatches_named(context, names, close) == [names[0]]:
        result = dismiss(names[0], context, reason=reason, close=close)
        output.say(result, _line(result))
        return
    results = dismiss_many(names or None, context, reason=reason, close=close)
    failed = [each for each in results if "error" in each]
    if output.wants_json():
        output.print_json(results)
    else:
        click.echo("".join(f"{inert(_line(each))}\n" for each in results), nl=False)
        click.echo(f"Dismissed {len(results) - len(failed)} of {len(results)}.")
    if failed:
        message = f"{len(failed)} of {len(results)} dispatches were not dismissed."
        ids = [each["dispatch"] for each in failed]
        raise PaneproofError(failed[0]["error"], message, failed_dispatches=ids)


def _line(result: Json) -> str:
    if "error" in result:
        helps = (each["help"] for each in result["details"].get("refusals", []))
        return " ".join([f"Kept {result['dispatch']}: {result['message']}", *dict.fromkeys(helps)])
    closed = f" Its pane is closed, receipt {result['receipt']}." if "receipt" in result else ""
    return f"Dismissed {result['dispatch']}.{closed} Whether it did any work is unknown."
