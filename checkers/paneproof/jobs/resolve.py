"""`resolve-probe`: close a retained probe, and lift its gate. It sends no input."""

from paneproof import executor
from paneproof.errors import HerdrError, PaneproofError, Refused
from paneproof.jobs.context import Context, clear, preview
from paneproof.jobs.launch import labelled_pane, polls, prove_unused
from paneproof.observe.pane import look_at
from paneproof.observe.probes import load_workers
from paneproof.proof import rules
from paneproof.proof.evidence import ABSENT, Json, Launch, Look, Probe, Subject, Vacancy
from paneproof.proof.policy import PROBE, Clearance
from paneproof.proof.probe import agent_is_at_rest, own_session
from paneproof.proof.verdict import Proof, Refusal, refusals_in
from paneproof.proof.workers import is_foremans_launch
from paneproof.store import archive, locks, rows
from paneproof.store.gate import Gate
from paneproof.store.paths import canonical
from paneproof.text.safe import quoted

_STARTUP_SECONDS = 10.0
_BRIEF_SECONDS = 0.5
_BETWEEN_READS = 0.1
# What a start-up outgrows; and what a stale frame or a helper that is ending can cause.
_PASSING = {rules.STILL_STARTING, rules.COMPOSER_HIDDEN, rules.AGENT_BUSY, rules.SCREEN_UNREADABLE}
_BRIEF = _PASSING | {rules.DIALOG_OPEN, rules.COMPOSER_OCCUPIED, rules.BACKGROUND_PROCESS}
_OURS_ONLY = (
    "Use paneproof's resolve-probe: the foreman's accepts only a live probe that was started "
    "with its permission-bypass flag."
)


def resolve_probe(agent: str, context: Context | None = None, *, dry_run: bool = False) -> Json:
    """Returns the gate's row, closed. Raises `PaneproofError` if the probe is preserved."""
    context = context or Context()
    with locks.transaction(context.paths, create=not dry_run):
        workers = load_workers(context.paths.config)
        gate = Gate(context.paths.state, read_only=dry_run)
        row = next((each for each in gate.rows + gate.in_flight if each["agent"] == agent), None)
        if row is None:
            raise Refused([Refusal(rules.PROBE_UNKNOWN, f"No probe is named {quoted(agent)}.")])
        if row.get("status") == "closed":
            return row | {"replayed": True}
        probe = probe_of(row, context.paths.config, workers) if "process" in row else None
        try:
            if probe is None:
                return _resolve_unbound(context, gate, row, dry_run)
            if "status" not in row:  # A killed run left it in flight.
                probe = probe._replace(row=gate.retain(row))
            return _resolve(context, gate, probe, dry_run)
        except (Refused, HerdrError) as error:
            error.code = "herdr_error"
            add_recovery(error, context, row, "probe_cleanup_unproved")
            raise


def probe_of(row: Json, config_path: str, workers: dict[str, Json]) -> Probe:
    """Raises `Refused`, before any call to Herdr, unless the config is the original one."""
    same_file = canonical(row["config_path"]) == config_path
    worker = workers.get(row["worker_kind"], ABSENT)
    probe = Probe(row, row["config_path"] if same_file else config_path, worker, watched=False)
    if refusals_in(verdicts := PROBE.check_files(probe)):
        raise Refused(verdicts)
    return probe


def resolve_command(context: Context, row: Json) -> str:
    return context.command("resolve-probe", "--config", row["config_path"], "--agent", row["agent"])


def add_recovery(error: PaneproofError, context: Context, row: Json, failure_kind: str) -> None:
    """Make `error` name the retained probe and the exact command that resolves it."""
    command = resolve_command(context, row)
    helps = dict.fromkeys(each["help"] for each in error.details.get("refusals", []))
    whose = [] if is_foremans_launch(row) else [_OURS_ONLY]
    condition = " ".join([*(helps or ["Look at the pane and settle what it shows."]), *whose])
    error.details |= {
        "agent": row["agent"],
        "pane_id": row.get("pane_id"),
        "failure_kind": failure_kind,
        "failure_message": error.message,
        "recovery": {
            "outcome": "blocked",
            "operation": command,
            "condition": condition,
            "evidence": {},
        },
        "next": command,
    }
    error.message = " ".join([error.message, *whose, f"To finish, run: {command}"])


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


def _resolve(context: Context, gate: Gate, probe: Probe, dry_run: bool) -> Json:
    row, clearance = probe.row, await_proof(context, probe, gate, _STARTUP_SECONDS)
    if dry_run:
        return _preview(clearance)
    ours = _archive(context, probe, clearance)
    closed_now = executor.close(context.herdr, clearance, lambda: prove_probe(context, probe))
    row |= {"status": "closed", "closure": rows.closure(probe.subject, closed_now)}
    if ours:
        row["paneproof"] = row.get("paneproof", {}) | ours
        archive.seal(row)
    try:
        gate.save()
    except PaneproofError as error:
        error.details["next"] = command = resolve_command(context, row)
        error.message += f" The pane is closed. To finish, run: {command}"
        raise
    gate.forget(row)
    return row


def launch_of(context: Context, note: Json) -> Launch:
    """A probe whose process was never bound. With no pane on record or in Herdr, the id is ''."""
    pane_id = note.get("pane_id") or labelled_pane(context.herdr, note["agent"]) or ""
    ours = note["paneproof"]
    subject = Subject(note["agent"], pane_id)
    return Launch(subject, note["kind"], ours.get("shell"), ours.get("idle_screen"), watched=False)


def _resolve_unbound(context: Context, gate: Gate, note: Json, dry_run: bool) -> Json:
    launch = launch_of(context, note)
    clearance = prove_unused(context.herdr, launch)
    if dry_run:
        return _preview(clearance)
    ours = note["paneproof"] | _archive(context, launch, clearance)
    closed_now = executor.close(
        context.herdr, clearance, lambda: prove_unused(context.herdr, launch)
    )
    gate.forget(note)
    closure = rows.closure(launch.subject, closed_now)
    return note | {"status": "closed", "closure": closure, "paneproof": ours}


def _archive(context: Context, case: Probe | Launch, clearance: Clearance) -> Json:
    """What the receipt says of the archive. A pane that is gone has none."""
    if isinstance(clearance.look, Vacancy):
        return {}
    return {"archive": archive.save(context.paths.state, context.now, case, clearance)}


def _preview(clearance: Clearance) -> Json:
    return {"agent": clearance.look.subject.agent, **preview(clearance)}
