"""`measure`: read each billing window's usage through a disposable probe, all at once."""

import threading
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait

from paneproof.errors import PaneproofError
from paneproof.jobs.context import Context
from paneproof.jobs.probing import FAILURE_KINDS, Probing, Timing
from paneproof.jobs.resolve import add_recovery
from paneproof.observe.ledger import load_shared
from paneproof.observe.probes import load_workers
from paneproof.proof.billing import billing_window
from paneproof.proof.evidence import ABSENT, Json
from paneproof.store import locks, own, snapshots, writer
from paneproof.store.gate import Gate
from paneproof.text.safe import quoted, redacted

_HEAD_START = 2.0  # seconds


def measure(
    context: Context | None = None, *, agents: Sequence[str] = (), timing: Timing | None = None
) -> Json:
    """Returns the snapshot, which is also saved. `failed_agents` lists what needs attention."""
    context = context or Context()
    workers = _selected(context, agents)
    with locks.transaction(context.paths):
        state = load_shared("state", context.paths.state)
        state = own.new_state(context.paths.state) if state is ABSENT else state
        gate, stop = Gate(context.paths.state), threading.Event()
        windows: dict[tuple[str, str], Probing] = {}
        for worker in workers:
            if _window(worker) not in windows:
                windows[_window(worker)] = Probing(context, gate, worker, timing or Timing(), stop)
        _run_all([each for each in windows.values() if not _is_gated(each)], stop)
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
        if error.message.endswith("does not exist."):
            error.message += " `paneproof init-config` writes a starter."
        raise
    if not workers:
        message = f"{path} is older than version 7, so it has no worker kinds to probe."
        raise PaneproofError("config_error", message)
    if unknown := [name for name in names if name not in workers]:
        raise PaneproofError("config_error", f"{path} has no worker kind {quoted(unknown[0])}.")
    return [worker for name, worker in workers.items() if not names or name in names]


def _window(worker: Json) -> tuple[str, str]:
    """A worker kind with no group is alone, even if a group is spelled like its name."""
    group = worker["window_group"]
    return ("group", group) if group else ("alone", worker["name"])


def _is_gated(probing: Probing) -> bool:
    if row := probing.gate.blocker_of(probing.worker):
        message = f"The probe {row['agent']} is still retained, so no other was launched."
        probing.error = PaneproofError("herdr_error", message)
        add_recovery(probing.error, probing.context, row, FAILURE_KINDS[row["phase"]])
    elif not probing.worker["composer_glyph"].strip():
        message = "This worker kind has no `composer_glyph`, so its composer cannot be read."
        probing.error = PaneproofError("usage_error", message)
    return probing.error is not None


def _run_all(probings: list[Probing], stop: threading.Event) -> None:
    first_codex = next((each for each in probings if each.worker["kind"] == "codex"), None)

    def run(probing: Probing) -> None:
        # Two first starts of Codex in one home race to make its database, and one of them dies.
        if first_codex and probing is not first_codex and probing.worker["kind"] == "codex":
            first_codex.started.wait(_HEAD_START)
        probing.run()

    with ThreadPoolExecutor(max(len(probings), 1)) as pool:
        futures: list[Future[None]] = []
        try:
            futures += (pool.submit(run, each) for each in probings)
            wait(futures)
        except BaseException as interruption:
            # Each probe is closed or gated before the interruption goes on.
            stop.set()
            for failure in filter(None, (future.exception() for future in futures)):
                interruption.add_note(getattr(failure, "message", repr(failure)))
            raise
    for future in futures:
        future.result()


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
