"""`paneproof init-config`."""

import json
import os
import shlex
import shutil

import click

from paneproof.cli import options, output
from paneproof.core.errors import PaneproofError
from paneproof.dispatch.foreman.config import STARTERS
from paneproof.dispatch.foreman.paths import canonical
from paneproof.host import writer


@click.command("init-config")
@click.option(
    "--kind",
    "kinds",
    type=click.Choice(list(STARTERS)),
    multiple=True,
    help="Repeatable. [default: the agents on PATH, else codex]",
)
@options.shared_options
@output.reported()
def command(kinds: tuple[str, ...]) -> None:
    """Write a starter config for `measure`. It never replaces one."""
    path = options.context().paths.config
    if os.path.lexists(path):
        raise PaneproofError("config_error", f"{path} exists already. Edit it, or move it away.")
    chosen = list(dict.fromkeys(kinds)) or list(filter(shutil.which, STARTERS)) or ["codex"]
    config = {"schema_version": 7, "worker_kinds": [STARTERS[kind] for kind in chosen]}
    config["paneproof"] = {"schema_version": 1}
    writer.write(path, json.dumps(config, indent=2, ensure_ascii=False).encode() + b"\n")
    measure = ["paneproof", "measure"]
    if state := options.given("state"):
        measure += ["--state", canonical(state)]
    if options.given("config"):
        measure += ["--config", path]
    line = f"Wrote {path} for {', '.join(chosen)}. Check its models, then run: "
    output.say({"config": path, "worker_kinds": chosen}, line + shlex.join(measure))
