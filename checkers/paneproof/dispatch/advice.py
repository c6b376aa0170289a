"""The shell commands that move a waiting dispatch on."""

import shlex
from collections.abc import Sequence

from paneproof.core import rules
from paneproof.core.errors import PaneproofError, Refused
from paneproof.core.model import Json
from paneproof.dispatch.context import Context

# The authorization is the user's to give, so its two values are left to fill in.
BLANKS = {"source": "WHO_DECIDED", "quote": "THEIR_WORDS"}
FILL_IN = "Put the task's authorization in place of {source} and {quote}.".format(**BLANKS)


def capture(context: Context, name: str, *flags: str, authorization: Json = BLANKS) -> str:
    words = ["--reason", "Codex failed while starting"]
    words += ["--source", authorization["source"], "--quote", authorization["quote"]]
    return context.command("capture", *flags, *words, *_operand(name))


def dismiss(context: Context, name: str, *flags: str) -> str:
    return context.command("dismiss", *flags, *_operand(name))


def reconcile(context: Context, records: Sequence[str], endings: Sequence[str]) -> str:
    flags = [word for path in records for word in ("--record", path)]
    return context.command("reconcile-bootstrap", *flags, *ending_flags(endings))


def look(context: Context, pane_id: str) -> str:
    program = context.herdr_program or "herdr"
    return shlex.join([program, "pane", "read", pane_id, "--source", "visible"])


def tailor(error: PaneproofError, context: Context, name: str, *, is_ours: bool) -> None:
    """Put this dispatch's own commands into the help of a refusal."""

    def rewrite(help: str) -> str:
        help = help.replace("paneproof capture DISPATCH", capture(context, name))
        if not is_ours:
            help = help.replace(
                rules.GIVE_UP, "To give up on the dispatch, settle it with the foreman."
            )
            return help.replace("run `paneproof dismiss DISPATCH`", "settle it with the foreman")
        help = help.replace("paneproof dismiss DISPATCH --close", dismiss(context, name, "--close"))
        return help.replace("paneproof dismiss DISPATCH", dismiss(context, name))

    if isinstance(error, Refused):
        error.rewrite_help(rewrite)


def ending_flags(endings: Sequence[str]) -> list[str]:
    return [f"--prompt-ending={ending}" for ending in endings]


def _operand(name: str) -> list[str]:
    return ["--", name] if name.startswith("-") else [name]
