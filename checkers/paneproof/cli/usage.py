"""`paneproof measure`, and `init-config`, which writes the config that it needs."""

import json
import os
import shlex
import shutil
import signal
from collections.abc import Iterator
from contextlib import contextmanager

import click

from paneproof.agents import PROBED_KINDS
from paneproof.cli import options, output
from paneproof.core.errors import PaneproofError
from paneproof.core.model import Json
from paneproof.dispatch.foreman.config import not_supported, starter
from paneproof.dispatch.foreman.paths import canonical
from paneproof.dispatch.measure import measure
from paneproof.dispatch.probe import Timing
from paneproof.host import writer

_DEFAULT = Timing()
_BAR_CELLS = 20
_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


@click.command("measure")
@click.option("--agent", "agents", metavar="NAME", multiple=True, help="Only this worker kind.")
@options.seconds("--startup-timeout", _DEFAULT.startup, "Retain a probe that takes longer.")
@click.option(
    "--marker-timeout",
    metavar="MS",
    type=click.IntRange(0, 3_600_000),
    default=int(_DEFAULT.marker * 1000),
    show_default=True,
    help="How long to wait for the usage view.",
)
@options.seconds("--marker-poll-interval", _DEFAULT.nudge, "The pause before the view's next tab.")
@options.seconds("--composer-settle", _DEFAULT.settle, "How long a screen must stand still.")
# The foreman has these two options, so they are accepted and ignored. Our one read has the whole
# screen, and --marker-timeout bounds the wait.
@click.option("--lines", type=int, hidden=True, expose_value=False)
@click.option("--marker-poll-attempts", type=int, hidden=True, expose_value=False)
@options.shared_options
@output.reported()
def measure_command(
    agents: tuple[str, ...],
    startup_timeout: float,
    marker_timeout: int,
    marker_poll_interval: float,
    composer_settle: float,
) -> None:
    """Read how much of each billing window is left, through disposable probes."""
    timing = Timing(startup_timeout, marker_timeout / 1000, marker_poll_interval, composer_settle)
    with _interrupted_once():
        measurement = measure(options.context(), agents=agents, timing=timing)
    if output.wants_json():
        output.print_json(measurement)
    else:
        _show(measurement)
    if failed := measurement["failed_agents"]:
        message = f"These worker kinds need attention: {', '.join(failed)}."
        raise PaneproofError("measure_incomplete", message, failed_agents=failed)


@contextmanager
def _interrupted_once() -> Iterator[None]:
    """Each signal acts as Ctrl-C does. Later ones are ignored while probes are closed or gated."""
    before = {number: signal.getsignal(number) for number in _SIGNALS}

    def interrupt(*_: object) -> None:
        for number in before:
            signal.signal(number, signal.SIG_IGN)
        raise KeyboardInterrupt

    try:
        for number, handler in before.items():
            signal.signal(number, handler if handler is signal.SIG_IGN else interrupt)
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


def _show(measurement: Json) -> None:
    from paneproof.cli import terminal

    table = terminal.table("Worker kind", "Window", "Left", "Resets")
    for name, reading in measurement["agents"].items():
        for label, window in (reading["windows"] or {}).items():
            left = window["remaining_pct"]
            cells = round(left / 100 * _BAR_CELLS)
            bar = f"{'█' * cells}{'░' * (_BAR_CELLS - cells)} {left:g}%"
            colour = "red" if left < 10 else "yellow" if left < 30 else "green"
            text = terminal.plain
            table.add_row(text(name), text(label), text(bar, colour), text(window["resets"] or ""))
        if not reading["windows"]:
            table.add_row(terminal.plain(name), "", terminal.plain("unknown", "red"), "")
    terminal.show(table)
    for name, kind in measurement.get("unsupported_agents", {}).items():
        terminal.show(terminal.plain(f"Skipped: {not_supported(name, kind)}."))
    for name in measurement["failed_agents"]:
        error = measurement["agents"][name]["error"]
        terminal.show_failure(f"{name}: {error['message']}", error["details"])


@click.command("init-config")
@click.option(
    "--kind",
    "kinds",
    type=click.Choice(PROBED_KINDS),
    multiple=True,
    help="Repeatable. [default: the agents on PATH, else codex]",
)
@options.shared_options
@output.reported()
def init_config_command(kinds: tuple[str, ...]) -> None:
    """Write a starter config for `measure`. It never replaces one."""
    path = options.context().paths.config
    if os.path.lexists(path):
        raise PaneproofError("config_error", f"{path} exists already. Edit it, or move it away.")
    chosen = list(dict.fromkeys(kinds)) or list(filter(shutil.which, PROBED_KINDS)) or ["codex"]
    config = {"schema_version": 7, "worker_kinds": [starter(kind) for kind in chosen]}
    config["paneproof"] = {"schema_version": 1}
    writer.write(path, json.dumps(config, indent=2, ensure_ascii=False).encode() + b"\n")
    command = ["paneproof", "measure"]
    if state := options.given("state"):
        command += ["--state", canonical(state)]
    if options.given("config"):
        command += ["--config", path]
    line = f"Wrote {path} for {', '.join(chosen)}. Check its models, then run: "
    output.say({"config": path, "worker_kinds": chosen}, line + shlex.join(command))
