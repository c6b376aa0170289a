"""`paneproof lint`."""

import os
import sys
from collections.abc import Iterator, Sequence
from typing import Any

import click

from paneproof.cli import options
from paneproof.cli.progress import ProgressBar
from paneproof.dispatch.foreman.paths import GATE_SUFFIX, OUR_SUFFIX, default
from paneproof.lint.files import Rooted, Tree
from paneproof.lint.formats import FORMATS
from paneproof.lint.report import Report
from paneproof.lint.run import lint


@click.command("lint")
@click.argument("paths", metavar="[PATH]...", nargs=-1)
@options.state_option
@click.option("--config", metavar="FILE", help="The config to hold retained probes to.")
@click.option(
    "--root",
    metavar="DIR",
    type=click.Path(exists=True, file_okay=False),
    help="Resolve the evidence's absolute paths under DIR, and never outside it.",
)
@click.option("--only-known", is_flag=True, help="Skip a named file that is no evidence.")
@click.option("--format", "form", type=click.Choice(list(FORMATS)), help="[default: full]")
@options.prompt_ending_option
def command(
    paths: tuple[str, ...],
    config: str | None,
    root: str | None,
    only_known: bool,
    form: str | None,
    endings: tuple[str, ...],
) -> None:
    """Check evidence and receipts with no Herdr. It writes nothing.

    A PATH is a record, a snapshot, a process-info archive, a state, a config, or a folder of
    these. With none, the default state and the receipts of closed panes are checked. Exits with 1
    if there are findings.
    """
    state, config = (
        _expanded(options.given("state")),
        _expanded(config or options.given("config")),
    )
    if "" in paths or (root and not (paths or state or config)):
        raise click.UsageError("Give a PATH to check.")
    try:
        os.getcwd()
    except OSError:
        raise click.UsageError("The working directory no longer exists.") from None
    tree = Rooted(root) if root else Tree()
    is_default = not (paths or state or config)
    sections = lint(
        _defaults() if is_default else paths,
        tree,
        state=state,
        config=config,
        endings=endings,
        only_known=only_known,
        track=_track,
    )
    if is_default and not sections:
        raise click.UsageError(f"There is nothing to check in {_our_home()}. Give a PATH.")
    report = Report(sections, tree)
    click.echo(FORMATS.get(form or options.given("format"), FORMATS["full"])(report))
    sys.exit(1 if report.findings else 0)


def _our_home() -> str:
    return os.path.dirname(default("state", "paneproof"))


def _defaults() -> list[str]:
    """Our own folder, and each default state's files. Other files of the foreman's are its own."""
    states = (os.path.realpath(default("state", owner)) for owner in ("paneproof", "foreman"))
    files = [state + suffix for state in states for suffix in ("", GATE_SUFFIX, OUR_SUFFIX)]
    return [path for path in (_our_home(), *files) if os.path.lexists(path)]


def _expanded(path: str | None) -> str | None:
    return os.path.expanduser(path) if path else None


def _track(items: Sequence[Any], label: str) -> Iterator[Any]:
    with ProgressBar(label) as progress:
        for done, item in enumerate(items):
            progress.advance(done, len(items))
            yield item
