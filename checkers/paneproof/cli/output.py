"""How a command ends: the foreman's JSON and exit codes, or text for a person at a terminal."""

import json
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NoReturn

import click

from paneproof.cli.options import given
from paneproof.core.errors import PaneproofError
from paneproof.core.text import inert, quoted
from paneproof.host import locks


def wants_json() -> bool:
    chosen = given("format") if click.get_current_context(silent=True) else None
    return chosen == "json" if chosen else not sys.stdout.isatty()


def print_json(value: object, *, err: bool = False) -> None:
    click.echo(json.dumps(value, indent=2), err=err)


def say(result: object, line: str) -> None:
    """Report a success that takes one line to tell."""
    if wants_json():
        print_json(result)
    else:
        click.echo(inert(line))


def fail(error: PaneproofError) -> NoReturn:
    if wants_json():
        print_json(error.as_json(), err=True)
    else:
        from paneproof.cli import terminal

        terminal.show_error(error)
    sys.exit(1)


def fail_on(error: OSError | UnicodeEncodeError, advice: str = "") -> NoReturn:
    """Report a fault of the system's that no job has put into words of its own."""
    if isinstance(error, UnicodeEncodeError):  # A path that was recorded under another locale.
        cause = f"{quoted(error.object)} cannot be spelled in {error.encoding}"
        advice = f" Run paneproof in a UTF-8 locale.{advice}"
    else:
        cause = f"{error.strerror or error}" + (f" ({error.filename})" if error.filename else "")
    fail(PaneproofError("state_error", f"{cause}.{advice}"))


@contextmanager
def reported() -> Iterator[None]:
    """Turn an error into its report and exit 1. It also serves as a decorator."""
    # A program reads stderr as one JSON object, so only a person is told of a wait.
    is_watched = not wants_json() or sys.stderr.isatty()
    locks.on_wait = (lambda line: click.echo(inert(line), err=True)) if is_watched else None
    try:
        yield
    except PaneproofError as error:
        fail(error)
    except BrokenPipeError:
        raise  # click ends quietly when the reader has gone.
    except OSError as error:  # Such as a full disk under stdout, once the job is done.
        fail_on(error, " `paneproof status` shows what is left to do.")
    except KeyboardInterrupt as interruption:
        notes = getattr(interruption, "__notes__", [])
        click.echo(inert(" ".join(["Interrupted.", *notes, "See `paneproof status`."])), err=True)
        sys.exit(130)
