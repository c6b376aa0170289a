"""The file system as the evidence spells it: the real one, or a copy of it under `--root`."""

import errno
import os
from collections.abc import Iterator

from paneproof.core import rules
from paneproof.core.verdict import Place, Refusal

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
