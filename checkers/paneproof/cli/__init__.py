"""The command line. A command's module is loaded only when that command is run."""

import gc
from importlib import import_module

import click

from paneproof.cli import streams
from paneproof.cli.options import shared_options

# By the heading under which --help lists it, each command's name and its module here.
GROUPS = {
    "Any pane": {
        **dict.fromkeys(("check", "sweep", "sleep", "wake", "close", "pin", "unpin"), "panes"),
        **dict.fromkeys(("closed", "restore", "forget"), "closed"),
    },
    "Dispatch and recovery": {
        **dict.fromkeys(("apply", "status", "dismiss", "capture"), "dispatch"),
        "reconcile-bootstrap": "recover",
    },
    "Usage limits": {"init-config": "usage", "measure": "usage", "resolve-probe": "recover"},
    "Offline": {
        **dict.fromkeys(("lint", "explain", "schema", "install-skill"), "offline"),
        "demo": "demo",
    },
}
COMMANDS = {name: module for group in GROUPS.values() for name, module in group.items()}


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return _load(cmd_name) if cmd_name in COMMANDS else None

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for heading, names in GROUPS.items():
            with formatter.section(heading):
                formatter.write_dl([(name, _load(name).get_short_help_str(200)) for name in names])


def _load(name: str) -> click.Command:
    defined = vars(import_module(f"paneproof.cli.{COMMANDS[name]}")).values()
    return next(each for each in defined if isinstance(each, click.Command) and each.name == name)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="paneproof", prog_name="paneproof")
@shared_options
def paneproof() -> None:
    """Put a coding agent to sleep, or close its pane, only on proof that it holds no work."""


def main() -> None:
    # Imports and a large state make many objects and almost no garbage. Collecting, as it goes
    # and once more at exit, took a tenth of a short run.
    gc.set_threshold(10_000_000)
    streams.prepare()
    try:
        paneproof(prog_name="paneproof")
    except (OSError, UnicodeEncodeError) as error:  # Such as a full disk under --help.
        from paneproof.cli import output

        output.fail_on(error)
    finally:
        streams.drop_what_failed()
        gc.freeze()
