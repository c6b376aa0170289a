"""`measure`: read each billing window's usage through a disposable probe, all at once."""

import os
import threading
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed, wait

from paneproof.errors import PaneproofError
from paneproof.jobs.context import Context
from paneproof.jobs.probing import Probing, Timing
from paneproof.jobs.retained import FAILURE_KINDS, add_recovery
from paneproof.jobs.turns import Turns
from paneproof.observe.ledger import load_shared
from paneproof.observe.probes import load_workers
from paneproof.proof.billing import billing_window
from paneproof.proof.evidence import ABSENT, Json
from paneproof.store import locks, own, snapshots, writer
from paneproof.store.gate import Gate
from paneproof.text.safe import quoted, redacted

_HEAD_START = 5.0  # seconds, at most


def measure(
    context: Context | None = None, *, agents: Sequence[str] = (), timing: Timing | None = None
) -> Json:
    """Returns the snapshot, which is also saved. `failed_agents` lists what needs attention."""
    context = context or Context()
    workers, cwd = _selected(context, agents), _cwd()
    with locks.transaction(context.paths, begins=True):
        state = load_shared("state", context.paths.state)
        state = own.new_state(context.paths.state) if state is ABSENT else state
        gate, stop = Gate(context.paths.state), threading.Event()
        windows: dict[tuple[str, str], Probing] = {}
        for worker in workers:
            if _window(worker) not in windows:
                windows[_window(worker)] = Probing(context, gate, worker, timing or Timing(), stop)
        for probing in windows.values():
            probing.error = _obstacle(probing)
        ungated = [each for each in windows.values() if not each.error]
        _run_all(ungated, cwd, stop, 0 if snapshots.has_read("codex", state) else _HEAD_START)
        for probing in windows.values():
            if probing.error and probing.error.code == "state_error":
                raise probing.error
        readings = {each["name"]: _reading(each, windows[_window(each)]) for each in workers}
        snapshot = snapshots.snapshot(state, context.now, readings)
        snapshots.append(state, snapshot)
        try:
            writer.write_json(context.paths.state, state)
        except PaneproofError as error:
            error.details["snapshot"] = snapshot
            raise
    return snapshot


def _selected(context: Context, names: Sequence[str]) -> list[Json]:
    path = context.paths.config
    try:
        workers = load_workers(path)
    except PaneproofError as error:
        if not os.path.lexists(path):
            error.message += " `paneproof init-config` writes a starter."
        raise
    if not workers:
        message = f"{path} is older than version 7, so it has no worker kinds to probe."
        raise PaneproofError("config_error", message)
    if unknown := [name for name in names if name not in workers]:
        raise PaneproofError("config_error", f"{path} has no worker kind {quoted(unknown[0])}.")
    return [worker for name, worker in workers.items() if not names or name in names]


def _cwd() -> str:
    try:
        return os.getcwd()
    except OSError:
        message = "The working directory, in which the probes would start, no longer exists."
        raise PaneproofError("usage_error", message) from None


def _window(worker: Json) -> tuple[str, str]:
    """A worker kind with no group is alone, even if a group is spelled like its name."""
    group = worker["window_group"]
    return ("group", group) if group else ("alone", worker["name"])


def _obstacle(probing: Probing) -> PaneproofError | None:
    """Why this window gets no probe, if it gets none."""
    if row := probing.gate.blocker_of(probing.worker):
        message = f"The probe {row['agent']} is still retained, so no other was launched."
        error = PaneproofError("herdr_error", message)
        add_recovery(error, probing.context, row, FAILURE_KINDS[row["phase"]])
        return error
    if not probing.worker["composer_glyph"].strip():
        message = "This worker kind has no `composer_glyph`, so its composer cannot be read."
        return PaneproofError("usage_error", message)
    return None


def _run_all(probings: list[Probing], cwd: str, stop: threading.Event, head_start: float) -> None:
    codexes = [each for each in probings if each.worker["kind"] == "codex"]
    turns = Turns()

    def run(probing: Probing) -> None:
        # Two first starts of Codex in one home race to make its database, and one of them dies.
        if probing in codexes[1:]:
            codexes[0].started.wait(head_start)
        probing.run(cwd, turns)

    with ThreadPoolExecutor(max(len(probings), 1)) as pool:
        futures = []
        try:
            for probing in probings:
                futures.append(pool.submit(run, probing))
            for future in as_completed(futures):
                future.result()
        except BaseException as interruption:
            # Each probe is closed or gated, under the lock, before the interruption goes on.
            stop.set()
            wait(futures)
            for probing in probings:
                if probing.error and "agent" in probing.error.details:
                    interruption.add_note(probing.error.message)
            raise


def _reading(worker: Json, probing: Probing) -> Json:
    usage, state, error = probing.usage, probing.state or {}, probing.error
    reading = {
        "kind": worker["kind"],
        **{key: state.get(key) for key in ("state", "herdr_state", "state_source")},
        "pane_id": None,
        "windows": usage and usage.windows,
        "credits": usage and usage.credits,
        "plan": usage and usage.plan,
        "headroom_pct": usage and usage.headroom,
        "window_group": worker["window_group"],
        "skipped": False,
        "tier_billing": {
            name: {"model": tier["model"], "effort": tier["effort"], "window": billing_window(tier)}
            for name, tier in worker["tiers"].items()
        },
    }
    if error:
        message = redacted(error.message)[:2048]
        reading["error"] = {"code": error.code, "message": message, "details": error.details}
    return reading
