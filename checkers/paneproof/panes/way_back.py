"""What an archive keeps so that its pane can be listed and brought back."""

import os
import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any

import msgspec

from paneproof import agents
from paneproof.agents.launch import ArchivedLaunch, Hidden, Option
from paneproof.checks.occupant import agent_in, chain, occupant_name
from paneproof.core.model import Conversation, Json, Look, Root
from paneproof.executor.archive import read_look
from paneproof.mux.layout import Holder, Place

_HOME_VARIABLES = {"claude": "CLAUDE_CONFIG_DIR", "codex": "CODEX_HOME"}


class Resume(msgspec.Struct, frozen=True):
    """How a pane's agent is brought back."""

    launch: ArchivedLaunch
    conversations: tuple[Conversation, ...]  # each that may have been the pane's
    obstacle: str | None  # a sentence that says why only its user can start it as it was


class WayBack(msgspec.Struct, frozen=True):
    multiplexer: str
    server: str  # its socket
    server_process: Root | None
    place: Place
    place_name: str  # as people say it, such as app:3.0
    name: str
    folder: str
    branch: str | None
    occupant: str
    scrollback_cut: bool
    root: Root | None
    innermost: Root | None  # While this process lives, neither a close nor a sleep has happened.
    resume: Resume | None

    @classmethod
    def of(cls, look: Look, multiplexer: str, server: str) -> "WayBack":
        """All that a look shows. Its place is then only a session's name and a window's."""
        pane, links = look.pane, chain(look)
        names = (pane.workspace, pane.name) if multiplexer == "tmux" else (pane.name, "")
        session, window = (Holder(name, is_named=bool(name)) for name in names)
        return cls(
            multiplexer,
            server,
            None,
            Place(pane.id, pane.terminal_id, session, window, pane.terminal_id),
            place_name=pane.place or session.name,
            name=pane.name,
            folder=(links[-1].cwd if links else None) or pane.folder,
            branch=None,
            occupant=occupant_name(look),
            scrollback_cut=look.is_cut,
            root=look.root,
            innermost=Root(links[-1].pid, links[-1].birth, pane.terminal_id) if links else None,
            resume=None,
        )

    def as_json(self) -> Json:
        """A path need not be UTF-8, and JSON must. So such a byte is written as in a URL."""
        return _with_paths(msgspec.to_builtins(self), _escaped)

    @classmethod
    def from_json(cls, saved: Json) -> "WayBack":
        return msgspec.convert(_with_paths(saved, _unescaped), cls)


def _with_paths(saved: Json, change: Callable[[str], str]) -> Json:
    keys = "server", "folder", "branch", "resume"  # The multiplexers give only UTF-8.
    return saved | {key: _each_text(saved[key], change) for key in keys}


def _escaped(text: str) -> str:
    return re.sub(r"[\udc80-\udcff]|%(?=[0-9A-F]{2})", lambda m: f"%{ord(m[0]) & 0xFF:02X}", text)


def _unescaped(text: str) -> str:
    return re.sub(r"%([0-9A-F]{2})", lambda match: os.fsdecode(bytes.fromhex(match[1])), text)


def _each_text(value: Any, change: Callable[[str], str]) -> Any:
    if isinstance(value, dict):
        return {change(key): _each_text(each, change) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [_each_text(each, change) for each in value]
    return change(value) if isinstance(value, str) else value


def branch_of(folder: str) -> str | None:
    """The git branch that is checked out there. Running git for each pane would be slow."""
    if not folder:
        return None
    while not os.path.exists(git := os.path.join(folder, ".git")):
        if folder == (folder := os.path.dirname(folder)):
            return None
    with suppress(OSError):
        if os.path.isfile(git):  # In a worktree it names the real folder.
            git = os.path.join(folder, _first_line(git).removeprefix("gitdir: "))
        named = re.fullmatch(r"ref: refs/heads/(?!\.invalid)(.+)", _first_line(f"{git}/HEAD"))
        return named[1] if named else None
    return None


def _first_line(path: str) -> str:
    with open(path, "rb", opener=lambda at, flags: os.open(at, flags | os.O_NONBLOCK)) as file:
        return os.fsdecode(file.readline(4096)).rstrip("\n\0")


def from_version_2(document: Json) -> WayBack:
    """An archive of version 2 has some options of its agent's, and one variable at most."""
    saved, case = document["look"], document["case"]
    if not isinstance(look := read_look(saved), Look):
        raise ValueError("it holds no pane")
    way = WayBack.of(look, case["multiplexer"], case["server"])
    if not ((process := agent_in(look)) and (kind := process.command.agent)):
        return way
    records, resumer = saved["records"], agents.resumer(kind)
    command = next(each["command"] for each in saved["processes"] if each["pid"] == process.pid)
    options: list[Option | Hidden] = [
        *resumer.repeated(records.get("options", command.get("options", [])))
    ]
    for dropped in command.get("dropped", []):
        options += [Hidden(each.name, each.name, None) for each in resumer.repeated([dropped])]
    home = {_HOME_VARIABLES[kind]: records["config_folder"]} if "config_folder" in records else {}
    launch = LaunchOfVersion2(kind, (kind,), tuple(options), home, {}, (), way.folder, "")
    conversations = msgspec.convert(records.get("conversations", []), tuple[Conversation, ...])
    return msgspec.structs.replace(way, resume=Resume(launch, conversations, None))


class LaunchOfVersion2(ArchivedLaunch, frozen=True):
    """Of its variables, only the one that names the agent's home is known."""

    def variables_from(
        self, pane: Mapping[str, str], caller: Mapping[str, str]
    ) -> tuple[dict[str, str], dict[str, str]]:
        others = {name: value for name, value in pane.items() if name != _HOME_VARIABLES[self.kind]}
        return others | self.variables, {}
