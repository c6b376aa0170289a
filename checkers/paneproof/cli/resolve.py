"""`paneproof resolve-probe`."""

import click

from paneproof.cli import options, output
from paneproof.dispatch.resolve import resolve_probe


@click.command("resolve-probe")
@click.option("--agent", metavar="NAME", required=True, help="The probe, as `measure` named it.")
@options.dry_run_option
@options.shared_options
@output.reported()
def command(agent: str, dry_run: bool) -> None:
    """Prove that a retained probe holds no work, close it, and lift its gate."""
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
