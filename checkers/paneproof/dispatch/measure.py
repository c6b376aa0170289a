"""`measure`: read each billing window's usage through a disposable probe, all at once.

The state keeps the latest measurements under `snapshots`, at a version that its foreman reads.
"""

import os
import threading
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor, as_completed, wait
from contextlib import ExitStack
from typing import Any

from paneproof.agents import PROBED_KINDS
from paneproof.core.errors import PaneproofError
from paneproof.core.model import ABSENT, Json
from paneproof.core.text import quoted, redacted
from paneproof.dispatch.advice import set_help
from paneproof.dispatch.context import Context
from paneproof.dispatch.foreman.config import load_config, not_supported
from paneproof.dispatch.foreman.gate import Gate, unsupported
from paneproof.dispatch.foreman.state import load_shared, new_state
from paneproof.dispatch.foreman.transaction import transaction
from paneproof.dispatch.probe import ProbeRun, Timing
from paneproof.dispatch.resolve import FAILURE_KINDS, add_recovery
from paneproof.executor import protocol as executor
from paneproof.executor.acts import CLOSE
from paneproof.host import writer

_MEASUREMENTS_KEPT = 20
_NEWEST_VERSION = 6  # of a measurement
_SINCE = {"window_group": 2, "tier_billing": 3}  # the version that added each key
_DETAILS_OF_5 = ("failure_kind", "pane", "pane_id", "foreground_pids", "occupant_names")
_HEAD_START = 5.0  # the most seconds for which other Codexes wait for the first
_NO_CONFIG = "`paneproof init-config` writes a starter."


def measure(
    context: Context | None = None, *, agents: Sequence[str] = (), timing: Timing | None = None
) -> Json:
    """Read the usage of these worker kinds, or of all. Saves the measurement, and returns it.

    Its `failed_agents` lists what needs attention. If worker kinds were skipped,
    `unsupported_agents` gives the agent of each; that key is not saved.
    """
    context = Context.for_one_job(context)
    (workers, skipped), cwd = _selected(context, agents), _cwd()
    with transaction(context.paths, begins=True):
        state = load_shared("state", context.paths.state)
        state = new_state(context.paths.state) if state is ABSENT else state
        gate, stop = Gate(context.paths.state), threading.Event()
        windows: dict[tuple[str, str], ProbeRun] = {}
        for worker in workers:
            if _window(worker) not in windows:
                windows[_window(worker)] = ProbeRun(context, gate, worker, timing or Timing(), stop)
        for run in windows.values():
            run.error = _obstacle(run)
        ungated = [each for each in windows.values() if not each.error]
        head_start = 0 if has_read("codex", state) else _HEAD_START
        _run_all(context, ungated, cwd, stop, head_start)
        for run in windows.values():
            if run.error and run.error.code == "state_error":
                raise run.error
        readings = {each["name"]: _reading(each, windows[_window(each)]) for each in workers}
        made = _measurement(state, context.now, readings)
        state["snapshots"] = [*state.get("snapshots", []), _stored(made)][-_MEASUREMENTS_KEPT:]
        try:
            writer.write_json(context.paths.state, state)
        except PaneproofError as error:
            error.details["snapshot"] = made
            raise
    return made | {"unsupported_agents": skipped} if skipped else made


def _selected(context: Context, names: Sequence[str]) -> tuple[list[Json], dict[str, str]]:
    """The worker kinds to probe, and the agent of each that is skipped as unsupported."""
    path = context.paths.config
    try:
        workers, others = load_config(path)
    except PaneproofError as error:
        if not os.path.lexists(path):
            error.message += f" {_NO_CONFIG}"
            set_help(error, lambda _: _NO_CONFIG)
        raise
    skipped = {name: kind for name, kind in others.items() if not names or name in names}
    if skipped and (names or not workers):
        causes = "; ".join(not_supported(*pair) for pair in skipped.items())
        message = f"In {path}, the worker kind {causes}. It supports {', '.join(PROBED_KINDS)}."
        raise PaneproofError("config_error", message)
    if not workers:
        message = f"{path} is older than version 7, so it has no worker kinds to probe."
        raise PaneproofError("config_error", message)
    if unknown := [name for name in names if name not in workers]:
        raise PaneproofError("config_error", f"{path} has no worker kind {quoted(unknown[0])}.")
    return [worker for name, worker in workers.items() if not names or name in names], skipped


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


def _obstacle(run: ProbeRun) -> PaneproofError | None:
    """The error that keeps this window from being probed, if there is one."""
    if row := run.gate.blocker_of(run.worker):
        message = f"The probe {row['agent']} is still retained, so no other was launched."
        if refusal := unsupported(row):
            return PaneproofError("herdr_error", f"{message} {refusal.message} {refusal.rule.help}")
        error = PaneproofError("herdr_error", message)
        add_recovery(error, run.context, row, FAILURE_KINDS[row["phase"]])
        return error
    if not run.worker["composer_glyph"].strip():
        message = "This worker kind has no `composer_glyph`, so its composer cannot be read."
        return PaneproofError("usage_error", message)
    return None


def _run_all(
    context: Context, runs: list[ProbeRun], cwd: str, stop: threading.Event, head_start: float
) -> None:
    codexes = [each for each in runs if each.worker["kind"] == "codex"]
    reads: list[Future[None]] = []

    def read(run: ProbeRun) -> None:
        # Two first starts of Codex in one home race to make its database, and one of them dies.
        if run in codexes[1:]:
            codexes[0].started.wait(head_start)
        run.run(cwd, held)

    def close() -> None:
        # Herdr answers nothing during a close, so none may come between another's look and key.
        wait(reads)
        requests = {run.to_close: run for run in runs if run.to_close}
        report = executor.run(context.herdr, CLOSE, [*requests], context.shelf)
        for request, progress in report.items():
            requests[request].finish(progress.error)

    # All the work is on other threads, so that an interruption of this one breaks off no step.
    with ExitStack() as held, ThreadPoolExecutor(len(runs) + 1) as pool:
        closing = None
        try:
            for run in runs:
                reads.append(pool.submit(read, run))
            closing = pool.submit(close)
            for future in as_completed([*reads, closing]):
                future.result()
        except BaseException as interruption:
            # Each probe is closed or gated, under the lock, before the interruption goes on.
            stop.set()
            wait([closing or pool.submit(close)])
            for run in runs:
                if run.error and "agent" in run.error.details:
                    interruption.add_note(run.error.message)
            raise


def _reading(worker: Json, run: ProbeRun) -> Json:
    usage, state, error = run.usage, run.state or {}, run.error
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


def _measurement(state: Json, at: str, agents: dict[str, Json]) -> Json:
    """It takes the newest version in the state. A foreman refuses one that it does not know."""
    versions = (each.get("schema_version", 1) for each in state.get("snapshots", []))
    version = min(max(versions, default=4), _NEWEST_VERSION)
    made = {
        "schema_version": version,
        "measured_at": at,
        "agents": {
            name: {key: value for key, value in reading.items() if _SINCE.get(key, 0) <= version}
            for name, reading in agents.items()
        },
        "failed_agents": [name for name, reading in agents.items() if "error" in reading],
    }
    newest: Json = {"measurement_context_sha256": None, "reused_agents": []}
    return made | newest if version >= 6 else made


def has_read(kind: str, state: Json) -> bool:
    """Whether an agent of this kind has ever given a reading, and so has started here before."""
    for each in state.get("snapshots", []):
        for reading in each["agents"].values() if isinstance(each.get("agents"), dict) else ():
            match reading:
                case {"kind": found, "windows": dict()} if found == kind:
                    return True
    return False


def _stored(made: Json) -> Json:
    """The measurement as the state keeps it: with only those details that its version has."""
    version, readings = made["schema_version"], dict(made["agents"])
    for name in made["failed_agents"]:
        error, known = readings[name]["error"], _DETAILS_OF_5 if version >= 5 else ()
        details = {key: value for key, value in error["details"].items() if key in known}
        kept = {"code": error["code"], "message": error["message"]}
        kept |= {"details": details} if version >= 4 else {}
        readings[name] = readings[name] | {"error": kept}
    return made | {"agents": readings}


def billing_window(tier: Json) -> str:
    """The one window that fell during an isolated run of this very tier, if exactly one did."""
    evidence: Any = tier.get("billing_evidence")
    match evidence:
        case {
            "schema_version": 1,
            "isolated": True,
            "cli_version": str(version),
            "prompt_hash": str(prompt_hash),
            "measured_at": str(at),
            "model": model,
            "before": dict(before),
            "after": dict(after),
        } if version.strip() and prompt_hash.strip() and at.strip():
            same_tier = (model, evidence.get("effort")) == (tier["model"], tier["effort"])
            if same_tier and before.keys() == after.keys():
                falls = {name: _fall(before[name], after[name]) for name in before}
                changed = [name for name, fall in falls.items() if fall != 0]
                if len(changed) == 1 and (falls[changed[0]] or 0) > 0:
                    return str(changed[0])
    return "unknown"


def _fall(before: Any, after: Any) -> float | None:
    """None if the two readings cannot be compared."""
    match before, after:
        case (
            {"remaining_pct": int() | float() as old, "reset_at": reset},
            {"remaining_pct": int() | float() as new, "reset_at": same},
        ) if reset and reset == same and 0 <= old <= 100 and 0 <= new <= 100:
            return old - new
    return None
