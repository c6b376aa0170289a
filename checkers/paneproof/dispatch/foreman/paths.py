"""Where the state and the config are: as given, or in the foreman's home or ours."""

import os
from functools import cached_property

from paneproof.core.errors import PaneproofError
from paneproof.host.folders import root

# What follows the state's path in the name of each file that lies beside it.
SUPERVISION_SUFFIX = ".supervision.json"
BOOTSTRAP_SUFFIX = ".bootstrap.json"
GATE_SUFFIX = ".probes.json"
OUR_SUFFIX = ".paneproof"  # a folder, for the files that only we read
HISTORY = "history"  # a folder in that one

_OWNERS = ("paneproof", "foreman")


def our_folder(state_path: str, *names: str) -> str:
    """A path in the folder that we keep beside a state. Its archives lie directly in it."""
    return os.path.join(state_path + OUR_SUFFIX, *names)


def canonical(path: str) -> str:
    """The absolute path with its links resolved. Raises if no record could hold it."""
    try:
        real = os.path.realpath(os.path.expanduser(path))
    except (OSError, ValueError) as error:
        raise PaneproofError("usage_error", f"{path!a} cannot be resolved: {error}.") from None
    if any(char < " " or "\ud800" <= char <= "\udfff" for char in real):
        raise PaneproofError("usage_error", f"{real!a} has a character that no record can hold.")
    return real


def default(kind: str, owner: str) -> str:
    return os.path.join(root(kind), owner, f"{kind}.json")


class Paths:
    """An empty value counts as not given. Each file is looked for only if a command needs it."""

    def __init__(self, state: str | None = None, config: str | None = None) -> None:
        self._given = {"state": state, "config": config}
        self.uses_a_default = not (state and config)

    @cached_property
    def state(self) -> str:
        for kind, given in self._given.items():
            if not given:
                refuse_old_home(kind)
        return self._choose("state")

    @cached_property
    def config(self) -> str:
        if not self._given["config"]:
            refuse_old_home("config")
        return self._choose("config")

    @cached_property
    def state_is_the_default(self) -> bool:
        """Whether a command with no --state would find the same one."""
        try:
            return Paths().state == self.state
        except PaneproofError:
            return False

    @property
    def names_a_state(self) -> bool:
        return bool(self._given["state"])

    @property
    def all_states(self) -> list[str]:
        """Both default states, and the one that was named."""
        named = [given] if (given := self._given["state"]) else []
        defaults = [default("state", owner) for owner in _OWNERS]
        return list(dict.fromkeys(map(canonical, [*named, *defaults])))

    def _choose(self, kind: str) -> str:
        if given := self._given[kind]:
            return canonical(given)
        ours, foremans = (canonical(default(kind, owner)) for owner in _OWNERS)
        owners = _owners(kind)
        if len(owners) > 1 and ours != foremans:
            message = f"Both {ours} and {foremans} exist. Choose one with --{kind}."
            raise PaneproofError("usage_error", message)
        # Someone with the foreman's config alone will soon have its state too.
        return foremans if (owners or _owners("config")) == ["foreman"] else ours


def is_in_use(path: str) -> bool:
    """A probe gate can exist before its state does."""
    return os.path.lexists(path) or os.path.lexists(path + GATE_SUFFIX)


def _owners(kind: str) -> list[str]:
    return [owner for owner in _OWNERS if is_in_use(canonical(default(kind, owner)))]


def refuse_old_home(kind: str) -> None:
    """Raises while the foreman's files may still lie in its old home, where we do not look."""
    old, new = (os.path.join(root(kind), name) for name in ("teamlead", "foreman"))
    migrated = os.path.islink(old) and os.path.realpath(old) == os.path.realpath(new)
    if os.path.lexists(old) and not migrated:
        message = f"{old} is the foreman's old home. Run its `migrate-home`, or pass --{kind}."
        raise PaneproofError("state_error", message)
