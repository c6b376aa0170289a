"""Finds the files to check, in the real file system or under `--root`, and tells their kinds."""

import errno
import os
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from paneproof.agents.codex.failure import FLAT_HEADING
from paneproof.core import rules
from paneproof.core.errors import Refused
from paneproof.core.model import File
from paneproof.core.verdict import Place, Refusal
from paneproof.dispatch.foreman.paths import (
    BOOTSTRAP_SUFFIX,
    GATE_SUFFIX,
    HISTORY,
    OUR_SUFFIX,
    SUPERVISION_SUFFIX,
)
from paneproof.executor.archive import ARCHIVE_NAME
from paneproof.host import documents, files
from paneproof.host.files import Locate
from paneproof.host.folders import closed_folder
from paneproof.screen.flat import flat

SIDECARS = {"supervision": SUPERVISION_SUFFIX, "bootstrap": BOOTSTRAP_SUFFIX, "probes": GATE_SUFFIX}
_SCREEN_SUFFIXES = (".txt", ".ansi", ".log")
_SMALL = ("record", "process-info", "config", "attestation", "launch")
_HEAD = 1 << 16

# The first entry whose keys are all there gives the kind.
_SIGNS = (
    ("archive", {"job", "case", "look"}),
    ("state", {"assignments", "schema_version"}),
    ("state", {"assignments", "snapshots"}),
    ("supervision", {"state_path", "members"}),
    ("bootstrap", {"origins", "outcomes"}),
    ("probes", {"schema_version", "records", "config_sha256"}),
    ("launch", {"config_sha256", "phase", "paneproof"}),
    ("config", {"worker_kinds"}),
    ("config", {"agents", "usage_marker"}),
    ("attestation", {"untouched", "snapshot"}),
    ("record", {"dispatch", "authorization"}),
    ("record", {"dispatch", "evidence", "reason"}),
    ("record", {"authorization", "evidence", "reason"}),
    ("process-info", {"process_info"}),
    ("process-info", {"shell_pid", "foreground_processes"}),
)
# A file that the command line names is evidence of some kind, so less is needed to tell which.
_HINTS = (
    ("probes", {"schema_version", "records"}),
    *(("record", {key}) for key in ("dispatch", "reason", "authorization", "evidence")),
    *(("process-info", {key}) for key in ("shell_pid", "foreground_processes")),
)


class Found(NamedTuple):
    """A file of evidence. `content` is a JSON value, a snapshot's `File`, or why it is neither."""

    kind: str
    path: str
    content: Any


def state_of(path: str) -> str | None:
    """The state whose sidecar, archive or segment of history this is, going by the name."""
    folder, name = os.path.split(path)
    folder = folder.removesuffix(os.sep + HISTORY)
    if folder.endswith(OUR_SUFFIX) and ARCHIVE_NAME.fullmatch(name):
        return folder.removesuffix(OUR_SUFFIX)
    suffix = next((each for each in SIDECARS.values() if name[1:].endswith(each)), None)
    return path.removesuffix(suffix) if suffix else None


def dispatch_folder_of(path: str) -> tuple[str, str | None]:
    """The state and the dispatch in whose folder this file lies, if the folder has its id."""
    match = re.fullmatch(rf"(.+){re.escape(OUR_SUFFIX)}/dispatches/(?:([^./]+)|[^/]+)/[^/]+", path)
    return (match[1], match[2]) if match else ("", None)


def closed_pane_of(path: str) -> str | None:
    """The archive of an ordinary pane, if this is that archive or its mark, going by the name."""
    folder, name = os.path.split(path)
    archive = re.sub(r"\.closed$", ".json", name)
    is_receipt = archive != name or os.path.basename(folder) == os.path.basename(closed_folder())
    return os.path.join(folder, archive) if is_receipt and ARCHIVE_NAME.fullmatch(archive) else None


def identify(path: str, locate: Locate, named: bool, by_content: bool = False) -> Found | None:
    """None for a file of no known kind, unless the command line `named` it.

    A record.json is a record whatever it holds, unless the kind is to be told `by_content` alone.
    """
    is_json = path.lower().endswith(".json")
    if not (named or is_json or path.lower().endswith(_SCREEN_SUFFIXES)):
        return None
    by_name = "record" if os.path.basename(path) == "record.json" and not by_content else None
    limit = files.SMALL_LIMIT if by_name else files.LARGE_LIMIT if is_json else files.SNAPSHOT_LIMIT
    try:
        file = files.require(path, limit, locate)
    except Refused as error:
        return Found(by_name or "file", path, error) if named or is_json else None
    if is_json or re.match(r'\W{0,2}\s*\{\s*["}]', _head(file)):
        return _document(file, by_name, named)
    shown = flat(_loosely(file.content))
    is_screen = FLAT_HEADING in shown or "Error:account/read" in shown
    return Found("snapshot", path, file) if named or is_screen else None


def _document(file: File, by_name: str | None, named: bool) -> Found | None:
    try:
        content = documents.parse(file)
        keys = _keys(content)
    except Refused as error:  # A damaged record must not pass for a stranger.
        content, keys = error, set(re.findall(r"\b(\w{1,40})\W?\s*:", _head(file)))
    signs = _SIGNS + _HINTS if named else _SIGNS
    kind = next((kind for kind, needed in signs if needed <= keys), by_name)
    if kind in _SMALL and len(file.content) > files.SMALL_LIMIT:
        content = Refused([files.too_large(file.path, files.SMALL_LIMIT)])
    if kind is None and not isinstance(content, Refused):
        message = f"{file.path} is not a record, a state or any other file that lint knows."
        content = Refused([Refusal(rules.SCHEMA_MISMATCH, message, Place(file.path))])
    if kind == "archive":
        content = None  # It is read again in its turn, so that no more than one is ever held.
    return Found(kind or "file", file.path, content) if kind or named else None


def _keys(document: Any) -> set[str]:
    """The top-level keys, with those of Herdr's envelope and of a list's first row."""
    match document:
        case (
            {"result": dict(inner)} | {"records": [dict(inner), *_]} | {"agents": [dict(inner), *_]}
        ):
            return {*document, *inner}
    return set(document) if isinstance(document, dict) else set()


def _head(file: File) -> str:
    return _loosely(file.content[:_HEAD])


def _loosely(content: bytes) -> str:
    """Only for telling kinds: with its NULs gone, UTF-16 is known, and can be refused by name."""
    return content.replace(b"\0", b"").decode(errors="replace")


_MAX_LINKS = 40
_NOT_EVIDENCE = (".git", ".dispatched")  # A frozen brief may well quote a failure.


class Tree:
    """The real file system."""

    def spell(self, given: str) -> str:
        """The path by which lint knows a file that the command line names."""
        return given

    def locate(self, path: str) -> str:
        """The file to open."""
        return path

    def canonical(self, path: str) -> str:
        return os.path.realpath(path)

    def shown(self, path: str) -> str:
        """The path for a report: one that an editor in the working directory can open."""
        path = os.path.normpath(path)
        return path.removeprefix(os.path.join(os.getcwd(), "")) or path

    def is_folder(self, path: str) -> bool:
        try:
            return os.path.isdir(self.locate(path))
        except OSError:
            return False

    def walk(self, top: str) -> Iterator[str | Refusal]:
        """Each file below `top`, in order. Links to folders are not followed."""
        folders = [top]
        while folders:
            folder = folders.pop()
            try:
                entries = sorted(os.scandir(self.locate(folder)), key=lambda entry: entry.name)
            except OSError as error:
                message = f"{folder} cannot be read: {error.strerror}."
                yield Refusal(rules.FILE_UNREADABLE, message, Place(folder))
                continue
            below = []
            for entry in entries:
                if not entry.is_dir(follow_symlinks=False):
                    yield os.path.join(folder, entry.name)
                elif entry.name not in _NOT_EVIDENCE:
                    below.append(os.path.join(folder, entry.name))
            folders += reversed(below)


class Rooted(Tree):
    """An absolute path is resolved under the root, as after a chroot.

    The evidence holds only absolute paths. So a relative one can stand for a file that the
    command line names outside the root, and no evidence can lead to it.
    """

    def __init__(self, root: str) -> None:
        self._given, self._root = os.path.abspath(root), os.path.realpath(root).rstrip("/")
        self._folders: dict[str, str] = {}

    def spell(self, given: str) -> str:
        if os.path.isabs(given) and not self._inside(given) and self._has(given):
            return given
        return self._inside(given) or os.path.relpath(given)

    def locate(self, path: str) -> str:
        return self._root + (self._resolve(path) or "/") if os.path.isabs(path) else path

    def canonical(self, path: str) -> str:
        if not os.path.isabs(path):
            return os.path.relpath(os.path.realpath(path))
        try:
            return self._resolve(path) or "/"
        except OSError:
            return path  # Reading it will say why.

    def shown(self, path: str) -> str:
        return super().shown(self._given + os.path.normpath(path) if os.path.isabs(path) else path)

    def walk(self, top: str) -> Iterator[str | Refusal]:
        for entry in super().walk(top):  # A folder outside the root may have the root below it.
            yield entry if isinstance(entry, Refusal) or os.path.isabs(entry) else self.spell(entry)

    def _inside(self, given: str) -> str | None:
        for path in (os.path.abspath(given), os.path.realpath(given)):
            for root in (self._given.rstrip("/"), self._root):
                if f"{path}/".startswith(f"{root}/"):
                    return path.removeprefix(root) or "/"
        return None

    def _has(self, path: str) -> bool:
        try:
            return os.path.exists(self.locate(path))
        except OSError:
            return False

    def _resolve(self, path: str) -> str:
        folder, _, name = path.rpartition("/")
        if ".." in path:
            return self._follow("", path)
        if folder not in self._folders:
            self._folders[folder] = self._follow("", folder)
        return self._follow(self._folders[folder], name)

    def _follow(self, resolved: str, rest: str) -> str:
        """Follow each link here, because the system would follow it out of the root."""
        names, links = rest.split("/")[::-1], 0
        while names:
            if (name := names.pop()) == "..":
                resolved = resolved.rpartition("/")[0]
            elif name in ("", "."):
                continue
            elif (target := self._link(f"{resolved}/{name}", must_exist=".." in names)) is None:
                resolved += f"/{name}"
            elif (links := links + 1) > _MAX_LINKS:
                raise OSError(errno.ELOOP, os.strerror(errno.ELOOP))
            else:
                resolved = "" if os.path.isabs(target) else resolved
                names += target.split("/")[::-1]
        return resolved

    def _link(self, path: str, must_exist: bool) -> str | None:
        try:
            return os.readlink(self._root + path)
        except OSError as error:
            if error.errno == errno.EINVAL or (error.errno == errno.ENOENT and not must_exist):
                return None
            raise
