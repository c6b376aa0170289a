"""`paneproof closed`, `restore` and `forget`."""

import os
import re
import sys
from collections.abc import Sequence
from itertools import groupby
from typing import TYPE_CHECKING

import click
from click.shell_completion import CompletionItem

from paneproof.api import scrollback
from paneproof.cli import options, output
from paneproof.core.errors import PaneproofError
from paneproof.core.text import counted, inert
from paneproof.panes.closed import Receipt, closed, forget

if TYPE_CHECKING:
    from paneproof.panes.restoring import Restored

_RECOVERIES = "A recovery is not listed, but `paneproof closed RECEIPT` prints its screen."
# These can move the cursor or reorder a line. A prompt's glyphs and joiners are only drawn.
_CONTROLS = r"[\x00-\x09\x0b-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069]"
_FOLDER_WIDTH = 24
_STATES = {"open": "open again", "asleep": "asleep"}


def _complete(ctx: click.Context, parameter: click.Parameter, start: str) -> list[CompletionItem]:
    try:
        found = [each for each in reversed(closed()) if each.receipt.startswith(start)]
    except PaneproofError:
        return []
    return [CompletionItem(e.receipt, help=inert(f"{e.place} {_about(e)}")) for e in found]


@click.command("closed")
@click.argument("receipt", required=False, shell_complete=_complete)
@options.everyday_options
@output.reported()
def closed_command(receipt: str | None) -> None:
    """List the panes that were closed, or print what one of them showed."""
    if receipt is not None:
        text = scrollback(receipt, options.context())
        if options.given("format") == "json":  # Otherwise it stays text, for a pager or grep.
            output.print_json({"receipt": receipt, "scrollback": text})
        else:
            click.echo(re.sub(_CONTROLS, lambda code: inert(code[0]), text.expandtabs()), nl=False)
    elif (receipts := closed()) and not output.wants_json():
        _show(receipts)
    else:
        words = f"No ordinary pane has been closed yet. {_RECOVERIES}"
        output.say([each.as_json() for each in receipts], words)


class _WithAgentArguments(click.Command):
    """All that follows `--` is the agent's."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        end = args.index("--") if "--" in args else len(args)
        ctx.meta["paneproof.arguments"] = args[end + 1 :]
        return super().parse_args(ctx, args[:end])


@click.command("restore", cls=_WithAgentArguments)
@click.argument("receipts", nargs=-1, metavar="[RECEIPT...] [-- ARGS]", shell_complete=_complete)
@click.option("--last", is_flag=True, help="Bring back all that the last command closed.")
@click.option("--folder", type=click.Path(), help="Use this folder in place of the pane's own.")
@options.everyday_options
@output.reported()
def restore_command(receipts: tuple[str, ...], last: bool, folder: str | None) -> None:
    """Bring a closed pane back to its place, and resume its conversation.

    A RECEIPT is an id that `paneproof closed` lists, or a word of a name, place, branch or subject
    there. An agent comes back with the launch that it had, or is not started. ARGS are those of its
    options that could hold a secret, and so were not archived. No prompt or command is repeated.
    """
    from paneproof.panes.restoring import restore, restore_many

    arguments = options.given("arguments")
    if last == bool(receipts):
        raise click.UsageError("Give receipts, or else --last.")
    if len(receipts) == 1:
        results = [restore(receipts[0], options.context(), arguments=arguments, folder=folder)]
    elif arguments or folder:
        raise click.UsageError("--folder and arguments after -- are for one receipt at a time.")
    else:
        results = restore_many(receipts or None, options.context())
    if output.wants_json():
        documents = [each.as_json() for each in results]
        output.print_json(documents[0] if len(receipts) == 1 else documents)
    else:
        _show_restored(results)
    if failed := {each.receipt: each.error for each in results if each.error}:
        if not output.wants_json():
            sys.exit(1)
        message = " ".join(f"{receipt}: {error.message}" for receipt, error in failed.items())
        raise PaneproofError(next(iter(failed.values())).code, message, receipts=list(failed))


@click.command("forget")
@click.argument("receipts", nargs=-1, metavar="[RECEIPT...]", shell_complete=_complete)
@click.option("--older-than", metavar="AGE", help="Every receipt of this age or more, such as 30d.")
@click.option("--dry-run", is_flag=True, help="List them, but delete nothing.")
@options.everyday_options
@output.reported()
def forget_command(receipts: tuple[str, ...], older_than: str | None, dry_run: bool) -> None:
    """Delete receipts, with their scrollback and their copies of conversations.

    A sleeping agent's receipt stays, and so does a copy that another receipt needs.
    """
    if not receipts and older_than is None:
        raise click.UsageError("Give the ids of receipts, or --older-than.")
    forgotten = forget(receipts, older_than=older_than, dry_run=dry_run)
    if forgotten and not output.wants_json():
        _show(forgotten)
    words = f"{'Would forget' if dry_run else 'Forgot'} {counted(len(forgotten), 'receipt')}."
    output.say([each.as_json() for each in forgotten], words)


def _show(receipts: Sequence[Receipt]) -> None:
    from paneproof.cli import terminal

    groups = []
    for (at, action), found in groupby(receipts, lambda each: (each.at, each.action)):
        group = list(found)
        if action == "sleep":
            done = f"put {counted(len(group), 'agent')} to sleep"
        else:
            done = f"closed {counted(len(group), 'pane')}"
        heading = (
            f"{group[0].time.astimezone():%a %Y-%m-%d %H:%M}, {done}" if at else "Not readable"
        )
        rows = [
            ((e.receipt, e.place, e.occupant, e.branch or "", _about(e)), "red" if e.error else "")
            for e in group
        ]
        groups.append((heading, rows))
    terminal.show_groups(groups)


def _about(receipt: Receipt) -> str:
    from paneproof.cli.pane_report import short_folder

    state = f"({_STATES[receipt.state]}) " if receipt.state in _STATES else ""
    name = "" if receipt.name in (receipt.occupant, receipt.place) else f"{receipt.name} "
    if len(folder := short_folder(receipt.folder)) > _FOLDER_WIDTH:
        folder = f"…/{os.path.basename(folder)}"
    return receipt.error or state + (receipt.subject or f"{name}in {folder}")


def _show_restored(results: "Sequence[Restored]") -> None:
    if not results:
        click.echo("All that the last command closed is back already.")
    for back in results:
        if back.error:
            from paneproof.cli import terminal

            terminal.show_failure(f"{back.receipt}: {back.error.message}", back.error.details)
            continue
        words = [f"Restored {back.name or back.receipt} as pane {back.pane_id}, in {back.folder}."]
        if back.conversation:
            words.append(f"The conversation {back.conversation} is open.")
        if back.candidates:
            words.append(f"Choose its conversation there, one of {', '.join(back.candidates)}.")
        if not back.agent:
            words.append(f"`paneproof closed {back.receipt}` prints its old output.")
        click.echo(inert(" ".join([*words, *back.notices])))
