"""All that `panes/` knows of dispatches: which panes the states claim, and how to recover those.

Both default states count, and the one that was named.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from paneproof.core.errors import PaneproofError
from paneproof.core.model import Json, Pane, Terms, Unknown
from paneproof.core.text import inert
from paneproof.dispatch.context import Context
from paneproof.dispatch.foreman import paths, rows
from paneproof.dispatch.foreman.gate import Gate
from paneproof.dispatch.foreman.state import LiveState, State
from paneproof.dispatch.foreman.transaction import is_running
from paneproof.host.files import Version
from paneproof.panes.judge import Recovered
from paneproof.panes.policy import Claim


class _Held(NamedTuple):
    """A claim to the pane that has all of the fields that are given."""

    claim: Claim
    pane_id: str | None = None
    terminal_id: str | None = None
    name_ends_in: str = ""  # for a pane whose id is not on record yet
    config: str | None = None  # a probe's

    def is_on(self, pane: Pane) -> bool:
        return (
            self.pane_id in (None, pane.id)
            and self.terminal_id in (None, pane.terminal_id)
            and pane.name.endswith(self.name_ends_in)
        )


class Claims:
    """Implements `panes.judge.Dispatcher`. The states are read again whenever one has changed.

    `dismissing` names the dispatches whose claims are set aside, each with its prompt's hash.
    """

    def __init__(self, context: Context, dismissing: Mapping[str, str | None] = {}) -> None:
        self._context, self._dismissing = context, dismissing
        self._version: Version | None = None
        self._held: list[_Held] | Unknown = []

    def claims_on(self, pane: Pane) -> tuple[tuple[Claim, ...] | Unknown, str | None]:
        if not (self._version and self._version.is_current()):
            self._read()
        if isinstance(self._held, Unknown):
            return self._held, None
        held = [each for each in self._held if each.is_on(pane)]
        dismissed = [each for each in held if self._is_dismissed(each)]
        prompt = self._dismissing[dismissed[0].claim.name] if dismissed else None
        return tuple(each.claim for each in held if each not in dismissed), prompt

    def recover(self, wanted: Mapping[Claim, Terms], dry_run: bool) -> dict[Claim, Recovered]:
        # These are imported late, because most panes need no recovery.
        from paneproof.dispatch.capture import recover
        from paneproof.dispatch.resolve import resolve

        held = [] if isinstance(self._held, Unknown) else self._held
        configs = {each.claim: each.config for each in held}
        ends: dict[Claim, Recovered] = {}
        by_state: dict[str, list[Claim]] = defaultdict(list)
        for claim, terms in wanted.items():
            if not (config := configs.get(claim)):
                by_state[claim.state].append(claim)
                continue
            try:
                context = self._context.with_files(claim.state, config)
                ends[claim] = _archive_of(resolve(claim.name, context, dry_run, None, terms))
            except PaneproofError as error:
                ends[claim] = error
        for state, claims in by_state.items():
            try:
                names = {claim.name: wanted[claim] for claim in claims}
                results = recover(self._context.with_files(state), names, dry_run=dry_run)
            except PaneproofError as error:
                ends |= dict.fromkeys(claims, error)
                continue
            for claim in claims:
                ends[claim] = results[claim.name].error or _archive_of(results[claim.name].receipt)
        return ends

    def _is_dismissed(self, held: _Held) -> bool:
        claim = held.claim
        is_named = claim.is_recoverable and not held.config and claim.name in self._dismissing
        return is_named and claim.state == self._context.paths.state

    def _read(self) -> None:
        states = self._context.paths.all_states
        suffixes = ("", paths.SUPERVISION_SUFFIX, paths.BOOTSTRAP_SUFFIX, paths.GATE_SUFFIX)
        watched = [path + suffix for path in states for suffix in suffixes]
        self._version = Version(*watched, *(paths.our_folder(path, "probes") for path in states))
        try:
            if not self._context.paths.names_a_state:
                paths.refuse_old_home("state")
            self._held = [each for path in states for each in _claims_of(path)]
        except PaneproofError as error:
            self._held = Unknown(error.message)


def _archive_of(receipt: Json | None) -> str | None:
    """None for a dry run."""
    name: str | None = (receipt or {}).get("paneproof", {}).get("archive", {}).get("name")
    return name


def _claims_of(path: str) -> Iterator[_Held]:
    state, probes = LiveState(path), Gate(path, read_only=True).pending
    if not state.is_ours:
        yield from _foremans(state, probes)
        return
    for row in state.unsettled():
        yield _ours("The dispatch {} failed here, and is not settled", row["id"], path, row)
    for row in probes:
        held = _ours("The probe {} is retained here", row["agent"], path, row)
        yield held._replace(config=row["config_path"])


def _ours(words: str, name: str, path: str, row: Json) -> _Held:
    in_flight = is_running(path, name)
    words = "paneproof is still starting {} here" if in_flight else words
    claim = Claim(f"{words.format(inert(name))} ({path}).", path, name, not in_flight)
    if shell := row.get("paneproof", {}).get("shell"):
        return _Held(claim, terminal_id=shell["terminal_id"])
    return _Held(claim, name_ends_in=name)


def _foremans(state: State, probes: list[Json]) -> Iterator[_Held]:
    """The foreman records only ids, so it claims whichever pane has that id now."""
    own = (state.supervision.document.get("binding") or {}).get("identity", {}).get("pane_id")
    named = [("", own), *((row["agent"], row.get("pane_id")) for row in probes)]
    for name, member in state.supervision.members.items():
        identities = [member["assignment"], *member["refinements"]] if member["active"] else []
        named += [(name, each["pane_id"]) for each in identities]
    for name, row in state.dispatches.items():
        named += [(name, rows.pane_id_of(row))] if row["status"] in rows.PENDING else []
    for name, pane_id in dict.fromkeys((name, str(pane_id)) for name, pane_id in named if pane_id):
        reason = f"The foreman has {inert(name) or 'its own pane'} here ({state.path})."
        yield _Held(Claim(reason, state.path, name, False), pane_id=pane_id)
