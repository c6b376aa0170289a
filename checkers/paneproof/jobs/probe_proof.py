"""Looks at a probe and runs its checkers, for `measure`, `resolve-probe` and `status`."""

from paneproof.errors import HerdrError, Refused
from paneproof.jobs.context import Context, clear
from paneproof.jobs.launch import labelled_pane, polls
from paneproof.observe.pane import look_at
from paneproof.proof import rules
from paneproof.proof.evidence import ABSENT, Json, Launch, Look, Probe, Subject, Vacancy
from paneproof.proof.policy import PROBE, Clearance
from paneproof.proof.probe import agent_is_at_rest, own_session
from paneproof.proof.verdict import Proof, refusals_in
from paneproof.store.gate import Gate
from paneproof.store.paths import canonical

_BRIEF_SECONDS = 0.5
_BETWEEN_READS = 0.1
# What a start-up outgrows; and what a stale frame or a helper that is ending can cause.
_PASSING = {rules.STILL_STARTING, rules.COMPOSER_HIDDEN, rules.AGENT_BUSY, rules.SCREEN_UNREADABLE}
_BRIEF = _PASSING | {rules.DIALOG_OPEN, rules.COMPOSER_OCCUPIED, rules.BACKGROUND_PROCESS}


def probe_of(row: Json, config_path: str, workers: dict[str, Json]) -> Probe:
    """Raises `Refused`, before any call to Herdr, unless the config is the original one."""
    same_file = canonical(row["config_path"]) == config_path
    worker = workers.get(row["worker_kind"], ABSENT)
    probe = Probe(row, row["config_path"] if same_file else config_path, worker, watched=False)
    if refusals_in(verdicts := PROBE.check_files(probe)):
        raise Refused(verdicts)
    return probe


def launch_of(context: Context, note: Json) -> Launch:
    """A probe whose process was never bound. With no pane on record or in Herdr, the id is ''."""
    pane_id = note.get("pane_id") or labelled_pane(context.herdr, note["agent"]) or ""
    ours = note["paneproof"]
    subject = Subject(note["agent"], pane_id)
    return Launch(subject, note["kind"], ours.get("shell"), ours.get("idle_screen"), watched=False)


def look_at_probe(context: Context, probe: Probe) -> Look | Vacancy:
    shell = probe.row.get("paneproof", {}).get("shell")
    recorded = [probe.row["process"]["pid"], *([shell["pid"]] if shell else [])]
    return look_at(context.herdr, probe.subject, recorded)


def prove_probe(context: Context, probe: Probe, gate: Gate | None = None) -> Clearance:
    """One look, and every check. Given the gate, it may bind the agent's first session."""
    look = look_at_probe(context, probe)
    if gate and isinstance(look, Look) and (session := _first_session(look, probe)):
        probe.row["startup_native"] = session
        gate.save()
    return clear(PROBE, probe, look)


def _first_session(look: Look, probe: Probe) -> Json | None:
    """An agent that was retained at a dialog gets its session only once that is answered."""
    row = probe.row
    if row["phase"] != "startup" or row["native"] or row.get("startup_native"):
        return None
    return own_session(look, probe) if isinstance(agent_is_at_rest(look, probe), Proof) else None


def await_proof(context: Context, probe: Probe, gate: Gate | None, seconds: float) -> Clearance:
    """Look, without any input, until two looks in a row prove everything."""
    proved = False
    for spent in polls(max(seconds, _BRIEF_SECONDS) + 2 * _BETWEEN_READS, _BETWEEN_READS):
        try:
            clearance = prove_probe(context, probe, gate)
        except Refused as error:
            broken = {refusal.rule for refusal in error.refusals}
            patience = seconds if broken <= _PASSING else _BRIEF_SECONDS
            if spent >= patience or not broken <= _BRIEF:
                raise
            proved = False
            continue
        if proved or isinstance(clearance.look, Vacancy):
            return clearance
        proved = True
    raise HerdrError(f"The composer of pane {probe.subject.pane_id} did not stay empty.")
