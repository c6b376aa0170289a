"""`paneproof demo`. Our own jobs run here; only the multiplexer and the agents are played."""

import os
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr
from pathlib import Path
from unittest.mock import patch

import click

from paneproof.api import close, scrollback, sweep, wake
from paneproof.cli import output, pane_report, terminal
from paneproof.cli.recover import show
from paneproof.core.errors import PaneproofError
from paneproof.demo.sandbox import Sandbox
from paneproof.dispatch.apply import apply
from paneproof.dispatch.capture import capture
from paneproof.dispatch.context import Context
from paneproof.dispatch.order import Order
from paneproof.dispatch.reconcile import reconcile_bootstrap
from paneproof.panes.result import PaneResult, PaneVerdict

# Each pane's name, what is typed into it, and what it shows once that has had its effect.
_DESK = (
    ("billing", "claude\n", "auto mode on"),
    ("build", "echo 212 tests passed\n", "\n212 tests passed\n$"),
    ("server", "sleep 600\n", "sleep 600\n"),
    ("watcher", "sleep 600 &\n", "\n[1]"),
    ("release", "git commit -m wip", "wip"),
)


@click.command("demo")
@output.reported()
def command() -> None:
    """Show a sleep, a close and a recovery in a sandbox. It needs no tmux, Herdr or agent."""
    try:
        with _private() as (sandbox, context):
            _sweep(sandbox, context)
        with _private() as (sandbox, context):
            _recovery(sandbox, context)
    except OSError as error:
        raise PaneproofError("usage_error", f"The sandbox cannot run here: {error}.") from None


@contextmanager
def _private() -> Iterator[tuple[Sandbox, Context]]:
    """While this lasts, none of the user's files or servers can be found."""
    with tempfile.TemporaryDirectory() as made:
        home = os.path.realpath(made)
        theirs = ("TMUX", "HERDR_", "FOREMAN_", "XDG_")
        kept = {name: value for name, value in os.environ.items() if not name.startswith(theirs)}
        with patch.dict(os.environ, kept | {"HOME": home, "TMUX_TMPDIR": home}, clear=True):
            context = Context()
            context.herdr = sandbox = Sandbox(Path(home))
            try:
                yield sandbox, context
            finally:
                sandbox.shut_down()


def _sweep(sandbox: Sandbox, context: Context) -> None:
    _step("1. An agent and four shells are open. paneproof sweep --idle 0s --yes:")
    panes = [sandbox.new_pane(name, str(Path.home()), {})[0] for name, _, _ in _DESK]
    for pane_id, (_, keys, effect) in zip(panes, _DESK, strict=True):
        sandbox.act(pane_id, keys, effect)
    pane_report.show(results := sweep(context, idle=0), is_sweep=True)
    _require(results[0], PaneVerdict.ASLEEP)
    _step("2. The agent's process has gone, and its pane shows this:")
    _dim(sandbox.visible_text(panes[0]))
    _step(f"3. A key would wake it, and so does paneproof wake {panes[0]}:")
    pane_report.show(results := wake(panes[0], context))
    _require(results[0], PaneVerdict.AWAKE)
    _step(f"4. The shells close only on proof. paneproof close {' '.join(panes[1:])}:")
    pane_report.show(results := close(panes[1:], context))
    _require_left(sandbox, [panes[0], *panes[2:]])
    _step(f"5. Nothing is lost. paneproof closed {results[0].receipt}:")
    _dim(scrollback(results[0].receipt or "", context))


def _recovery(sandbox: Sandbox, context: Context) -> None:
    _step("6. Two workers are dispatched. Each Codex dies as it starts, and leaves this:")
    used, idle = (_dispatch(role, context) for role in ("tester", "developer"))
    _dim(sandbox.visible_text(idle))
    _step(f"7. Someone starts `sleep 600 &` in pane {used}. Then both go to their recovery:")
    sandbox.act(used, "sleep 600 &\n", "\n[1]")
    captured = capture(None, context, reason="Codex failed", source="demo", quote="Go on.")
    for result in reconcile_bootstrap([each["record"] for each in captured], context):
        with redirect_stderr(sys.stdout):
            show(result._replace(record=Path(result.record).parent.name), not result.error)
    _require_left(sandbox, [used])
    _step(f"Pane {used} was preserved, with its job. Pane {idle} is gone.")


def _dispatch(role: str, context: Context) -> str:
    common, brief = Path.home() / "COMMON.md", Path.home() / f"{role}.md"
    common.write_text("Work on a branch.\n")
    brief.write_text("Round invoice totals half-up.\n")
    order = Order("billing", role, common, brief, "gpt-6-sol", "low", brief.with_suffix(".report"))
    return str(apply(order, context)["pane_id"])


def _require(result: PaneResult, verdict: PaneVerdict) -> None:
    if result.verdict is not verdict:
        raise PaneproofError("herdr_error", f"Pane {result.pane_id} should be {verdict}.")


def _require_left(sandbox: Sandbox, expected: list[str]) -> None:
    if (left := sandbox.pane_ids()) != expected:
        raise PaneproofError("herdr_error", f"{expected} should be left open, but {left} are.")


def _step(line: str) -> None:
    terminal.show("", terminal.plain(line, "bold"))


def _dim(screen: str) -> None:
    terminal.show(*(terminal.plain(row, "dim") for row in screen.rstrip().split("\n")))
