"""What is asked of the executor for a probe that was retained."""

from msgspec import to_builtins

from paneproof.core.errors import Refused
from paneproof.core.model import Json, Look, Observation, Terms
from paneproof.core.verdict import Proof, refusals_in
from paneproof.dispatch.context import Context
from paneproof.dispatch.foreman.gate import Gate
from paneproof.dispatch.foreman.paths import canonical
from paneproof.dispatch.launch.binding import agent_is_at_rest, own_session
from paneproof.dispatch.launch.policy import Launch
from paneproof.dispatch.launch.requests import agent_request, launch_request
from paneproof.dispatch.usage.evidence import launch_of, probe_of
from paneproof.dispatch.usage.policy import PROBE, Probe
from paneproof.executor.protocol import Request


def unbound_request(context: Context, note: Json, terms: Terms) -> Request[Launch]:
    """For a probe whose process was never bound."""
    pane_id = note.get("pane_id") or context.herdr.pane_named(note["agent"]) or ""
    return launch_request(launch_of(note, pane_id), terms)


class RetainedProbe:
    """A probe's row with its config. Raises `Refused` unless that config is the original one."""

    def __init__(self, gate: Gate, row: Json, config_path: str, workers: dict[str, Json]) -> None:
        self.row, self._gate, self._worker = row, gate, workers.get(row["worker_kind"])
        is_same_file = canonical(row["config_path"]) == config_path
        self._config_path = row["config_path"] if is_same_file else config_path
        self.may_bind = True  # whether a first session that shows up may still be bound
        if refusals_in(verdicts := PROBE.check_files(self._probe())):
            raise Refused(verdicts)

    def request(self, seconds: float | None, terms: Terms) -> Request[Probe]:
        return agent_request(PROBE, self._probe(), seconds, self._evidence, terms)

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
