"""What to tell a person of a dispatch that waits: its way out, and the commands for that."""

import shlex
from collections.abc import Callable, Sequence

from paneproof.core import rules
from paneproof.core.errors import PaneproofError, Refused
from paneproof.core.model import Json
from paneproof.core.rules import Remedy, Rule
from paneproof.core.verdict import Refusal, refusals_in
from paneproof.dispatch.context import Context

# The authorization is the user's to give, so its two values are left to fill in.
BLANKS = {"source": "WHO_DECIDED", "quote": "THEIR_WORDS"}
FILL_IN = "Put the task's authorization in place of {source} and {quote}.".format(**BLANKS)
# A tmux pane can break these rules too, so only a dispatch or a probe reports them as Herdr's.
_HERDR_ERRORS = {
    *(rules.PROCESSES_UNKNOWN, rules.FOREGROUND_BUSY, rules.TERMINAL_UNKNOWN, rules.DIALOG_OPEN),
    *(rules.SCREEN_UNREADABLE, rules.STILL_STARTING, rules.COMPOSER_HIDDEN),
    rules.COMPOSER_OCCUPIED,
}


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


def ending_flags(endings: Sequence[str]) -> list[str]:
    return [f"--prompt-ending={ending}" for ending in endings]


def _operand(name: str) -> list[str]:
    return ["--", name] if name.startswith("-") else [name]


def for_dispatch(error: PaneproofError, context: Context, name: str, *, is_ours: bool) -> None:
    """Give a refusal the foreman's code, and this dispatch's own ways out."""

    def spelled(remedy: Remedy) -> str:
        if remedy.for_the_foreman and not is_ours:
            return remedy.for_the_foreman
        subcommand, *flags = remedy.command
        command = {"capture": capture, "dismiss": dismiss}[subcommand]
        return remedy.sentence.format(command(context, name, *flags))

    use_foremans_code(error)
    add_remedies(error, spelled)


def use_foremans_code(error: PaneproofError) -> None:
    if isinstance(error, Refused) and error.refusals[0].rule in _HERDR_ERRORS:
        error.code = "herdr_error"


def add_remedies(error: PaneproofError, spelled: Callable[[Remedy], str]) -> None:
    set_help(error, lambda rule: f"{rule.help} {spelled(rule.remedy)}" if rule.remedy else None)


def set_help(error: PaneproofError, help_for: Callable[[Rule], str | None]) -> None:
    """Replace the whole way out of each refusal for which `help_for` gives one."""
    if not isinstance(error, Refused):
        return
    error.verdicts = list(error.verdicts)  # The copies of one error share that list.
    for index, each in enumerate(error.verdicts):
        if isinstance(each, Refusal) and (help := help_for(each.rule)):
            error.verdicts[index] = each._replace(rule=each.rule._replace(help=help, remedy=None))
    error.refusals = refusals_in(error.verdicts)
    error.details["refusals"] = [refusal.as_json() for refusal in error.refusals]
