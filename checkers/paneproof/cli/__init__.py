"""The command line. Each command is a module here, loaded only when it is run."""

import gc
from importlib import import_module

import click

from paneproof.cli.options import shared_options

COMMANDS = {
    "apply": "apply",
    "status": "status",
    "capture": "capture",
    "reconcile-bootstrap": "reconcile",
    "dismiss": "dismiss",
    "init-config": "init_config",
    "measure": "measure",
    "resolve-probe": "resolve",
    "lint": "lint",
    "explain": "explain",
    "schema": "schema",
    "install-skill": "install_skill",
    "demo": "demo",
}


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        command: click.Command = import_module(f"paneproof.cli.{COMMANDS[cmd_name]}").command
        return command


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="paneproof", prog_name="paneproof")
@shared_options
def paneproof() -> None:
    """Close a coding agent's Herdr pane only on proof that it holds no work."""


def main() -> None:
    # Imports and a large state make many objects and almost no garbage. Collecting, as it goes
    # and once more at exit, took a tenth of a short run.
    gc.set_threshold(10_000_000)
    try:
        paneproof(prog_name="paneproof")
    finally:
        gc.freeze()
