"""`paneproof lint`."""

import os
import sys
from collections.abc import Iterator, Sequence
from typing import Any

import click

from paneproof.cli import options
from paneproof.cli.progress import Progress
from paneproof.lint.formats import FORMATS
from paneproof.lint.report import Report
from paneproof.lint.run import lint
from paneproof.lint.tree import Rooted, Tree


@click.command("lint")
@click.argument("paths", metavar="PATH...", nargs=-1)
@options.state_option
@click.option("--config", metavar="FILE", help="The config to hold retained probes to.")
@click.option(
    "--root",
    metavar="DIR",
    type=click.Path(exists=True, file_okay=False),
    help="Resolve the evidence's absolute paths under DIR, and never outside it.",
)
@click.option("--format", "form", type=click.Choice(list(FORMATS)), help="[default: full]")
@options.prompt_ending_option
def command(
    paths: tuple[str, ...],
    config: str | None,
    root: str | None,
    form: str | None,
    endings: tuple[str, ...],
) -> None:
    """Check evidence and receipts with no Herdr. It writes nothing.

    A PATH is a record, a snapshot, a process-info archive, a state, a config, or a folder of
    these. Exits with 1 if there are findings.
    """
    state, config = (
        _expanded(options.given("state")),
        _expanded(config or options.given("config")),
    )
    if not (paths or state or config) or "" in paths:
        raise click.UsageError("Give a PATH to check.")
    try:
        os.getcwd()
    except OSError:
        raise click.UsageError("The working directory no longer exists.") from None
    tree = Rooted(root) if root else Tree()
    sections = lint(paths, tree, state=state, config=config, endings=endings, track=_track)
    report = Report(sections, tree)
    click.echo(FORMATS.get(form or options.given("format"), FORMATS["full"])(report))
    sys.exit(1 if report.findings else 0)


def _expanded(path: str | None) -> str | None:
    return os.path.expanduser(path) if path else None


def _track(items: Sequence[Any], label: str) -> Iterator[Any]:
    with Progress(label) as progress:
        for done, item in enumerate(items):
            progress.advance(done, len(items))
            yield item
