"""Reads how a live agent was launched, and watches one that is started again."""

import filecmp
import os
import re
import shutil
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress

from msgspec.structs import replace

from paneproof import agents
from paneproof.agents.composer import Shows
from paneproof.agents.last_words import dialog_question
from paneproof.agents.launch import Launch, Option
from paneproof.checks.agent import kind_in, summary_of
from paneproof.checks.occupant import chain, shell_in
from paneproof.checks.pane import text_of
from paneproof.core.errors import PaneproofError
from paneproof.core.model import Look, Role, Screen, Subject, Unknown
from paneproof.core.text import quoted
from paneproof.executor.new_pane import polls
from paneproof.executor.observer import look_at
from paneproof.host import processes
from paneproof.mux.base import Multiplexer
from paneproof.screen.escapes import UnknownEscape

START_SECONDS = 60.0
_STEADY_SECONDS = 0.5  # An agent can show its composer for a moment before a dialog or its exit.
_LAST_ROWS, _LAST_LENGTH = 8, 600
_PLAIN_WORD = r"[\w.,+-]{1,32}|[^:=]*/[^:=]*"  # of a launcher: a short option, or a path
_NAMES_A_PATH = r"[-_](dirs?|folder|root|home|file|settings|config)\b"
# What a process may do, by the lines of /proc/PID/status that tell it.
_LIMITS = {
    "user": ("Uid", "Gid", "Groups"),
    "seccomp": ("Seccomp", "Seccomp_filters"),
    "no-new-privs": ("NoNewPrivs",),
    "capabilities": ("CapBnd", "CapEff"),
}


class NotResumed(PaneproofError):
    """An agent was started, and did not come to have its conversation open."""


def read_launch(look: Look) -> Launch | Unknown:
    """The launch of the pane's agent, with the model and the mode that it has now."""
    kind, links = kind_in(look), chain(look)
    if not kind or isinstance(look.facts, Unknown):
        return Unknown("The pane holds no agent whose records were read.")
    title, resumer, started = agents.get(kind).title, agents.resumer(kind), links[-1]
    try:
        folder, (name, *arguments) = processes.folder(started.pid), processes.argv(started.pid)
        program = [name]
        for link in reversed(links[:-1]):
            is_launcher = link.command.role is Role.LAUNCHER
            words = is_launcher and _launcher_words(processes.argv(link.pid), arguments, kind)
            if not words:
                break
            started, program = link, words
        variables = processes.environment(started.pid)
        program = _with_full_paths(program, started.pid, variables)
    except (OSError, ValueError) as error:
        return Unknown(f"The launch of {title} cannot be read: {error}.")
    if not (variables and processes.may_be_alive(started)):
        return Unknown(f"The variables of {title} cannot be read.")
    options = resumer.options_now(resumer.repeated(arguments), look, look.facts)
    if isinstance(options, Unknown):
        return options
    launch = Launch(kind, tuple(program), tuple(options), variables, folder)
    return _with_paths_as_meant(launch, [each.cwd for each in links[:-1]])


def _with_paths_as_meant(launch: Launch, outer_folders: Sequence[str | None]) -> Launch | Unknown:
    """An agent can move to a worktree, and a relative path meant the folder where it started.

    PWD names that, unless the agent was started by a program that left an old one in place.
    """
    origin, resumer = launch.variables.get("PWD", ""), agents.resumer(launch.kind)
    if not os.path.isabs(origin) or os.path.realpath(origin) == launch.folder:
        return launch
    is_in_a_worktree, unclear = os.path.isfile(os.path.join(launch.folder, ".git")), []
    has_moved = is_in_a_worktree and os.path.realpath(origin) in outer_folders

    def as_meant(name: str, value: str) -> str:
        sign, path = ("@", value[1:]) if value.startswith("@") else ("", value)
        there, here = (os.path.join(folder, path) for folder in (origin, launch.folder))
        may_be_a_path = re.search(r"[./]", path) or re.search(_NAMES_A_PATH, name.lower())
        if not (path and may_be_a_path and os.path.exists(there)):
            return value
        if has_moved or not os.path.exists(here):
            return sign + there
        with suppress(OSError):
            if os.path.samefile(here, there) or filecmp.cmp(here, there, shallow=False):
                return value
        unclear.append(name)
        return value

    options = tuple(
        Option(each.name, tuple(as_meant(each.name, value) for value in each.values))
        if (known := resumer.known.get(each.name)) and known.is_clear(each.values)
        else each
        for each in launch.options
    )
    variables = {
        name: as_meant(name, value) if resumer.is_clear(name) and resumer.steers(name) else value
        for name, value in launch.variables.items()
    }
    if unclear:
        return Unknown(
            f"Its {unclear[0]} is a relative path, and could be in either of two folders."
        )
    return replace(launch, options=options, variables=variables)


def _launcher_words(argv: list[str], arguments: list[str], kind: str) -> list[str] | None:
    """The words up to the agent's name, if the launcher only passed on all that follows them.

    Otherwise the launch is that of the launcher's child, which has all that the launcher added.
    """
    # A program that has written a shorter title over its command line seems to end in empty words.
    while arguments[-1:] == [""] and argv[-1:] != [""]:
        arguments = arguments[:-1]
    words = argv[: max(0, len(argv) - len(arguments))]
    passes_on = len(words) > 1 and argv[len(words) :] == arguments
    if not passes_on or kind not in os.path.basename(words[-1]):
        return None
    is_a_script = any(re.fullmatch(r"-[a-z]*c[a-z]*", word) for word in words)
    is_plain = all(re.fullmatch(_PLAIN_WORD, word) for word in words)
    return words if is_plain and not is_a_script else None


def _with_full_paths(program: list[str], pid: int, variables: Mapping[str, str]) -> list[str]:
    """The path by which it was started is best, since an update puts the next release there."""
    folder, running = variables.get("PWD") or processes.folder(pid), processes.executable(pid)
    first, *rest = (
        os.path.join(folder, word) if os.sep in word and word[0] != "-" else word
        for word in program
    )
    named = shutil.which(first, path=variables.get("PATH"))
    leads_to_it = named and os.path.dirname(os.path.realpath(named)) == os.path.dirname(running)
    is_that_program = leads_to_it or not os.path.exists(running)
    return [os.path.join(folder, named) if named and is_that_program else running, *rest]


def confinement(look: Look, in_new_pane: bool = False) -> tuple[str, ...] | Unknown:
    """The ways in which the pane's agent is confined, and one that we started would not be.

    We would start it from its shell. In a new pane, or with no shell, the server is its model.
    """
    links = chain(look)
    shells = [each.pid for each in links if each.command.role is Role.SHELL and not in_new_pane]
    try:
        own, outside = _limits(links[-1].pid), _limits(shells[-1] if shells else links[0].parent)
    except OSError as error:
        return Unknown(f"Whether it is confined cannot be told: {error}.")
    return tuple(name for name in own if own[name] != outside[name])


def _limits(pid: int) -> dict[str, object]:
    if sys.platform == "darwin":
        import ctypes

        import psutil

        try:
            user = psutil.Process(pid).uids().effective
        except psutil.Error as error:
            raise OSError(str(error)) from None
        return {"user": user, "sandbox": ctypes.CDLL(None).sandbox_check(pid, None, 0)}
    with open(f"/proc/{pid}/status", errors="replace") as file:
        status = {key: value for key, _, value in (line.partition(":") for line in file)}
    spaces = [f"/proc/{pid}/ns/{name}" for name in sorted(os.listdir(f"/proc/{pid}/ns"))]
    root = os.stat(f"/proc/{pid}/root")
    return {
        "namespaces": [os.readlink(each) for each in spaces if not each.endswith("_children")],
        "root folder": (root.st_dev, root.st_ino),
        **{name: [status.get(key) for key in keys] for name, keys in _LIMITS.items()},
    }


def await_conversation(
    mux: Multiplexer,
    pane_id: str,
    kind: str,
    conversations: Sequence[str],
    before: str = "",
    seconds: float = START_SECONDS,
) -> Look:
    """Wait until the agent's own records show its conversation open. Raises `NotResumed`.

    With no conversation its composer will do, and with several its picker. `before` is the
    pane's text before the agent was started.
    """
    title, state, since = agents.get(kind).title, "", 0.0
    for spent in polls(seconds, 0.1):
        seen = look_at(mux, Subject("", pane_id), in_full=True)
        if not isinstance(seen, Look):
            raise NotResumed(mux.fault.CODE, f"Pane {pane_id} closed while {title} was starting.")
        if (now := state_of(look := seen, kind, conversations)) != state:
            state, since = now, spent
        elif state != "starting" and spent - since >= _STEADY_SECONDS:
            break
    if state == "open":
        return look
    words = _last_words(text_of(look), before, state == "exited" and not look.pane.dead)
    message = {
        "exited": f"{title} exited while starting",
        "dialog": f"{title} waits at a dialog",
        "starting": f"{title} did not have its conversation open after {seconds:g} s",
    }[state]
    words = (state == "dialog" and dialog_question(text_of(look))) or words
    raise NotResumed(mux.fault.CODE, f"{message}: {words}." if words else f"{message}.")


def state_of(look: Look, kind: str, conversations: Sequence[str]) -> str:
    """How far an agent that was just started has come: starting, open, dialog or exited."""
    if look.pane.dead or shell_in(look):
        return "exited"
    if kind_in(look) != kind or not isinstance(look.screen, Screen):
        return "starting"
    if len(conversations) > 1:
        reads_keys = not isinstance(look.terminal, Unknown) and not look.terminal.line_mode
        return "open" if reads_keys else "starting"
    try:
        screen = agents.prover(kind).composer.read(look.screen.text)
    except UnknownEscape:
        return "starting"
    if screen.shows in (Shows.DIALOG, Shows.VIEW):
        return "dialog"
    summary = summary_of(look)
    has_it = summary and set(conversations) <= {each.id for each in summary.conversations}
    is_up = screen.shows in (Shows.EMPTY, Shows.DRAFT) and not screen.starting
    return "open" if has_it and is_up else "starting"


def _last_words(text: str, before: str, ends_in_a_prompt: bool) -> str:
    old = {row.strip() for row in before.split("\n")}
    rows = [row.strip() for row in text.rstrip().split("\n")[: -1 if ends_in_a_prompt else None]]
    said = " ".join([row for row in rows if row and row not in old][-_LAST_ROWS:])
    return said and quoted(" ".join(said.split()), _LAST_LENGTH)
