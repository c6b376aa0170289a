"""`paneproof reconcile-bootstrap` and `resolve-probe`. Each loads its job only when it is run."""

import sys
from typing import TYPE_CHECKING

import click

from paneproof.cli import options, output
from paneproof.core.errors import PaneproofError

if TYPE_CHECKING:
    from paneproof.dispatch.reconcile import Result


@click.command("reconcile-bootstrap")
@click.option(
    "--record", "records", metavar="FILE", multiple=True, required=True, help="Repeatable."
)
@click.argument("more", metavar="[FILE]...", nargs=-1)
@options.dry_run_option
@options.prompt_ending_option
@options.shared_options
@output.reported()
def reconcile_command(
    records: tuple[str, ...], more: tuple[str, ...], dry_run: bool, endings: tuple[str, ...]
) -> None:
    """Prove that a Codex died before its prompt was sent, and close its pane."""
    from paneproof.dispatch.reconcile import reconcile_bootstrap

    results = reconcile_bootstrap(
        records + more, options.context(), dry_run=dry_run, prompt_endings=endings
    )
    errors = [result.error for result in results if result.error]
    if not output.wants_json():
        for result in results:
            show(result, in_full=len(results) == 1)
        if len(results) > 1:
            done = "would be recovered" if dry_run else "are recovered"
            click.echo(f"\n{len(results) - len(errors)} of {len(results)} dispatches {done}.")
        sys.exit(1 if errors else 0)
    if len(results) == 1 and errors:
        raise errors[0]
    shown = [result.as_json() for result in results]
    output.print_json(shown if len(shown) > 1 else shown[0])
    if errors:
        failed = [result.record for result in results if result.error]
        message = f"{len(failed)} of {len(results)} records failed. The array on stdout says why."
        raise PaneproofError(errors[0].code, message, failed_records=failed)


def show(result: "Result", in_full: bool = True) -> None:
    from paneproof.cli import terminal
    from paneproof.dispatch.reconcile import PANE_IS_CLOSED

    if error := result.error:
        pane_id = error.details.get("pane_id")
        subject = f"pane {pane_id} ({result.record})" if pane_id else result.record
        closed = PANE_IS_CLOSED in error.details.get("done", ())
        word = "Refused" if "refusals" in error.details and not closed else "Not finished"
        terminal.show(terminal.plain(f"{word}: {subject}", "bold red"), err=True)
        terminal.show_error(error, in_full)
        return
    receipt = result.as_json()
    if receipt.get("dry_run"):
        action = "Would close" if receipt["would_close"] else "Would record the closure of"
        head = f"{action} pane {receipt['pane_id']}"
    else:
        closure = receipt["closure"]
        action = "Closed" if result.proofs and not closure["replayed"] else "Already closed:"
        head = f"{action} pane {closure['pane_id']}"
    line = f"{head}. The prompt of {receipt['dispatch']} was never sent."
    terminal.show(terminal.plain(line, "bold green"))
    if in_full and result.proofs:
        terminal.show(terminal.checklist(result.proofs))


@click.command("resolve-probe")
@click.option("--agent", metavar="NAME", required=True, help="The probe, as `measure` named it.")
@options.dry_run_option
@options.shared_options
@output.reported()
def resolve_command(agent: str, dry_run: bool) -> None:
    """Prove that a retained probe holds no work, close it, and lift its gate."""
    from paneproof.dispatch.resolve import resolve_probe

    result = resolve_probe(agent, options.context(), dry_run=dry_run)
    if output.wants_json():
        output.print_json(result)
        return
    from paneproof.cli import terminal

    if result.get("dry_run"):
        terminal.show(terminal.plain(f"Would resolve {agent}.", "bold green"))
        terminal.show(*(terminal.plain(f" ✓ {proof['claim']}") for proof in result["proofs"]))
    else:
        line = f"The probe {agent} is closed. `paneproof measure` can run again."
        terminal.show(terminal.plain(line, "bold green"))
