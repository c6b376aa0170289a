"""Which of Herdr's panes the states claim: both default ones, and the one that was named."""

from collections.abc import Iterator

from msgspec.structs import replace

from paneproof.core.errors import PaneproofError
from paneproof.core.model import Json, Pane, Unknown
from paneproof.foreman import ownership, paths, rows, running
from paneproof.foreman.gate import Gate
from paneproof.foreman.state import LiveState, State
from paneproof.host.files import Version
from paneproof.panes.terms import Claim, Claimant


class Claims:
    """The states are read when they are first needed, and again whenever one has changed."""

    def __init__(self, states: paths.Paths) -> None:
        self._paths, self._names_a_state = states.all_states, states.names_a_state
        self._version: Version | None = None
        self._claims: list[Claim] | Unknown = []

    def on(self, pane: Pane) -> tuple[Claim, ...] | Unknown:
        if not (self._version and self._version.is_current()):
            self._read()
        if isinstance(self._claims, Unknown):
            return self._claims
        return tuple(
            claim
            for claim in self._claims
            if claim.pane_id in (None, pane.id)
            and claim.terminal_id in (None, pane.terminal_id)
            and pane.name.endswith(claim.name_ends_in or "")
        )

    def _read(self) -> None:
        suffixes = ("", paths.SUPERVISION_SUFFIX, paths.BOOTSTRAP_SUFFIX, paths.GATE_SUFFIX)
        watched = [path + suffix for path in self._paths for suffix in suffixes]
        self._version = Version(
            *watched, *(paths.our_folder(path, "probes") for path in self._paths)
        )
        try:
            if not self._names_a_state:
                paths.refuse_old_home("state")
            self._claims = [claim for path in self._paths for claim in _claims_of(path)]
        except PaneproofError as error:
            self._claims = Unknown(error.message)


def _claims_of(path: str) -> Iterator[Claim]:
    state, probes = LiveState(path), Gate(path, read_only=True).pending
    if not ownership.is_ours(state):
        yield from _foremans(state, probes)
        return
    for row in state.unsettled():
        shell = row["paneproof"].get("shell")
        yield _ours(Claimant.DISPATCH, row["id"], path, shell)
    for row in probes:
        claim = _ours(Claimant.PROBE, row["agent"], path, row.get("paneproof", {}).get("shell"))
        yield replace(claim, config=row["config_path"])


def _ours(claimant: Claimant, name: str, path: str, shell: Json | None) -> Claim:
    claimant = Claimant.RUNNING if running.is_running(path, name) else claimant
    if shell:
        return Claim(claimant, name, path, terminal_id=shell["terminal_id"])
    return Claim(claimant, name, path, name_ends_in=name)


def _foremans(state: State, probes: list[Json]) -> Iterator[Claim]:
    """The foreman records only ids, so it claims whichever pane has that id now."""
    own = (state.supervision.document.get("binding") or {}).get("identity", {}).get("pane_id")
    named = [("", own), *((row["agent"], row.get("pane_id")) for row in probes)]
    for name, member in state.supervision.members.items():
        identities = [member["assignment"], *member["refinements"]] if member["active"] else []
        named += [(name, each["pane_id"]) for each in identities]
    for name, row in state.dispatches.items():
        named += [(name, rows.pane_id_of(row))] if row["status"] in rows.PENDING else []
    for name, pane_id in dict.fromkeys((name, str(pane_id)) for name, pane_id in named if pane_id):
        yield Claim(Claimant.FOREMAN, name, state.path, pane_id=pane_id)
