"""What `measure`, `resolve-probe` and `status` ask of the executor for a probe."""

from collections.abc import Callable, Sequence

from msgspec import to_builtins

from paneproof.context import Context
from paneproof.core import rules
from paneproof.core.errors import Refused
from paneproof.core.executor import Request
from paneproof.core.model import Json, Look, Observation
from paneproof.core.verdict import Proof, Refusal, refusals_in
from paneproof.foreman.gate import Gate
from paneproof.foreman.paths import canonical
from paneproof.launch.binding import agent_is_at_rest, own_session
from paneproof.launch.new_pane import launch_request
from paneproof.launch.policy import Launch
from paneproof.usage.evidence import launch_of, probe_of
from paneproof.usage.policy import PROBE, Probe

_BRIEF_SECONDS = 0.5
# What a start-up outgrows; and what a stale frame or a helper that is ending can cause.
_OUTGROWN = {rules.STILL_STARTING, rules.COMPOSER_HIDDEN, rules.AGENT_BUSY, rules.SCREEN_UNREADABLE}
_BRIEF = _OUTGROWN | {rules.DIALOG_OPEN, rules.COMPOSER_OCCUPIED, rules.BACKGROUND_PROCESS}


def probe_request(
    probe: Probe, seconds: float | None, evidence: Callable[[Observation], Probe] | None = None
) -> Request[Probe]:
    """Wait up to `seconds` for an agent that is starting. With None, take the first look."""

    def patience(look: Observation, refusals: Sequence[Refusal]) -> float:
        broken = {refusal.rule for refusal in refusals}
        if seconds is None or not broken <= _BRIEF:
            return 0
        return seconds if broken <= _OUTGROWN else _BRIEF_SECONDS

    recorded = (probe.pid, *([probe.shell.pid] if probe.shell else []))
    return Request(PROBE, probe.subject, evidence or (lambda _: probe), recorded, patience)


def unbound_request(context: Context, note: Json) -> Request[Launch]:
    """For a probe whose process was never bound."""
    pane_id = note.get("pane_id") or context.herdr.pane_named(note["agent"]) or ""
    return launch_request(launch_of(note, pane_id))


class RetainedProbe:
    """A probe's row with its config. Raises `Refused` unless that config is the original one."""

    def __init__(self, gate: Gate, row: Json, config_path: str, workers: dict[str, Json]) -> None:
        self.row, self._gate, self._worker = row, gate, workers.get(row["worker_kind"])
        is_same_file = canonical(row["config_path"]) == config_path
        self._config_path = row["config_path"] if is_same_file else config_path
        self.may_bind = True  # whether a first session that shows up may still be bound
        if refusals_in(verdicts := PROBE.check_files(self._probe())):
            raise Refused(verdicts)

    def request(self, seconds: float | None) -> Request[Probe]:
        return probe_request(self._probe(), seconds, self._evidence)

    def _probe(self) -> Probe:
        return probe_of(self.row, self._config_path, self._worker)

    def _evidence(self, look: Observation) -> Probe:
        """An agent that was retained at a dialog gets its session only once that is answered."""
        probe = self._probe()
        unbound = self.may_bind and self.row["phase"] == "startup" and probe.session is None
        if not (unbound and isinstance(look, Look) and (session := own_session(look, probe))):
            return probe
        if isinstance(agent_is_at_rest(look, probe), Proof):
            self.row["startup_native"] = to_builtins(session)
            self._gate.save()
        return self._probe()
