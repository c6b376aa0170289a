"""`paneproof demo`. The product's own jobs run here; only the multiplexer and Codex are played."""

import sys
import tempfile
from contextlib import ExitStack, redirect_stderr
from pathlib import Path

import click

from paneproof.cli import output, terminal
from paneproof.cli.reconcile import show
from paneproof.context import Context
from paneproof.core.errors import PaneproofError
from paneproof.demo.sandbox import Sandbox
from paneproof.launch.new_pane import polls
from paneproof.recovery.apply import apply
from paneproof.recovery.capture import capture
from paneproof.recovery.order import Order
from paneproof.recovery.reconcile import reconcile_bootstrap


@click.command("demo")
@output.reported()
def command() -> None:
    """Stage two failed panes in a private sandbox. One is refused, and one is closed."""
    try:
        with tempfile.TemporaryDirectory() as folder, ExitStack() as running:
            running.callback((herdr := Sandbox(Path(folder))).shut_down)
            state, config = Path(folder, "state.json"), Path(folder, "config.json")
            context = Context(state=state, config=config)
            context.herdr = herdr
            _step("1. Two workers are dispatched. Each Codex dies as it starts, and leaves this:")
            used, idle = (
                _dispatch(Path(folder), role, context) for role in ("tester", "developer")
            )
            terminal.show(
                *(terminal.plain(row, "dim") for row in herdr.visible_text(idle).split("\n"))
            )
            _step(
                f"2. Someone starts `sleep 600 &` in pane {used}. Herdr still lists an idle shell."
            )
            herdr.send_text(used, "sleep 600 &\n", typed=True)
            any("[1]" in herdr.visible_text(used) for _ in polls(10))
            _step("3. paneproof capture --all, then paneproof reconcile-bootstrap:")
            captured = capture(None, context, reason="Codex failed", source="demo", quote="Go on.")
            records = [each["record"] for each in captured]
            for result in reconcile_bootstrap(records, context):
                with redirect_stderr(sys.stdout):
                    show(result._replace(record=Path(result.record).parent.name), not result.error)
            left = herdr.pane_ids()
    except OSError as error:
        raise PaneproofError("usage_error", f"The sandbox cannot run here: {error}.") from None
    if left != [used]:
        raise PaneproofError("herdr_error", f"Only {used} should be left, but these are: {left}.")
    _step(f"Pane {used} was preserved, with its job. Pane {idle} is gone.")


def _step(line: str) -> None:
    terminal.show("", terminal.plain(line, "bold"))


def _dispatch(folder: Path, role: str, context: Context) -> str:
    common, brief = folder / "COMMON.md", folder / f"{role}.md"
    common.write_text("Work on a branch.\n")
    brief.write_text("Round invoice totals half-up.\n")
    order = Order("billing", role, common, brief, "gpt-6-sol", "low", folder / f"{role}.report")
    return str(apply(order, context)["pane_id"])
