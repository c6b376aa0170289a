"""The probe gate, and the notes on probes in flight. A pending probe gates its billing window."""

import os
import threading
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain

from paneproof import agents
from paneproof.core import rules
from paneproof.core.errors import PaneproofError, Refused
from paneproof.core.model import ABSENT, Json, Root, Session, Subject, digest
from paneproof.core.text import quoted
from paneproof.core.verdict import Refusal
from paneproof.dispatch.checks.started import Probe, UnusedPane
from paneproof.dispatch.foreman import config
from paneproof.dispatch.foreman.paths import GATE_SUFFIX, our_folder
from paneproof.dispatch.foreman.rows import optional
from paneproof.dispatch.foreman.state import load_shared, segments_naming
from paneproof.host import writer
from paneproof.host.files import Locate, as_given

# The order in which the foreman writes a row's keys.
_ORDER = (
    *("schema_version", "at", "status", "phase", "agent", "pane_id", "worker_kind", "kind"),
    *("config_path", "config_sha256", "window_group", "tier", "native", "startup_native"),
    *("process", "closure", "paneproof"),
)


def load_gate(state_path: str, locate: Locate = as_given) -> tuple[Json, bool]:
    """The gate at version 3, and whether the file holds an older one. Nothing is written."""
    gate = load_shared("probes", state_path + GATE_SUFFIX, locate)
    if gate is ABSENT:
        return {"schema_version": 3, "records": []}, False
    version = gate["schema_version"]
    if version < 3:
        gate["schema_version"] = 3
        for row in gate["records"]:
            phase = "startup" if version == 1 else row["phase"]
            row |= {"schema_version": 3, "phase": phase, "startup_native": None}
    return gate, version < 3


def _load_notes(folder: str) -> list[Json]:
    try:
        names = sorted(name for name in os.listdir(folder) if name.endswith(".json"))
    except FileNotFoundError:
        return []
    except OSError as error:
        raise PaneproofError("state_error", f"{folder} cannot be read: {error.strerror}.") from None
    notes = (load_shared("launch", os.path.join(folder, name)) for name in names)
    return [note for note in notes if note is not ABSENT]


def unsupported(row: Json) -> Refusal | None:
    """Why we cannot resolve this probe, if it is of an agent that we do not support."""
    if row["kind"] in agents.PROBED_KINDS:
        return None
    message = f"The probe {config.not_supported(row['agent'], row['kind'])}."
    way_out = "Resolve it with the tool that started it. It gates only its own billing window."
    return Refusal(rules.PROBE_UNKNOWN, message).with_help(way_out)


class Gate:
    """Opening it migrates an older file, unless `read_only`. A writer holds the state's lock."""

    def __init__(self, state_path: str, *, read_only: bool = False) -> None:
        self._state_path, self._read_only = state_path, read_only
        self._lock = threading.Lock()
        self._document, older = load_gate(state_path)
        self._notes = our_folder(state_path, "probes")
        gated = {row["agent"] for row in self.rows}
        # The probes that a `measure` began and did not close or put in the gate.
        self.in_flight = [note for note in _load_notes(self._notes) if note["agent"] not in gated]
        if older:
            self.save()

    @property
    def rows(self) -> list[Json]:
        rows: list[Json] = self._document["records"]
        return rows

    @property
    def pending(self) -> list[Json]:
        return [row for row in self.rows if row["status"] == "pending"] + self.in_flight

    def find(self, agent: str) -> Json:
        """The row or note of this probe. Raises `Refused` if there is none that we can resolve."""
        known = chain(self.rows, self.in_flight, self._in_history(agent))
        row = next((each for each in known if each["agent"] == agent), None)
        if row is None:
            raise Refused([Refusal(rules.PROBE_UNKNOWN, f"No probe is named {quoted(agent)}.")])
        if row.get("status") != "closed" and (refusal := unsupported(row)):
            raise Refused([refusal])
        return row

    def _in_history(self, agent: str) -> Iterator[Json]:
        if (state := load_shared("state", self._state_path)) is not ABSENT:
            for segment in segments_naming(self._state_path, state, agent):
                yield from segment["probes"]["records"]

    def blocker_of(self, worker: Json) -> Json | None:
        """The pending probe, if any, that gates this worker kind's window."""
        for row in self.pending:
            shared = worker["window_group"] and row["window_group"] == worker["window_group"]
            if shared or row["worker_kind"] == worker["name"]:
                return row
        return None

    def save(self) -> None:
        if not self._read_only:
            writer.write_json(self._state_path + GATE_SUFFIX, self._document)

    def retain(self, note: Json) -> Json:
        """Move a probe in flight, whose process is bound, into the gate."""
        filled = note | {"status": "pending", "startup_native": None, "closure": None}
        row = {key: filled[key] for key in _ORDER}
        with self._lock:
            self.rows.append(row)
            try:
                self.save()
            except BaseException:
                self.rows.pop()
                raise
        self.forget(note)
        return row

    def note(self, note: Json) -> None:
        """Record a probe in flight, so that a killed run leaves none without a name."""
        writer.write_json(self._note_path(note), note)

    def forget(self, note: Json) -> None:
        # A note that stays behind does no harm: `resolve-probe` clears it.
        if not self._read_only:
            with suppress(OSError):
                os.unlink(self._note_path(note))

    def _note_path(self, note: Json) -> str:
        return os.path.join(self._notes, os.path.basename(note["agent"]) + ".json")


def probe_of(row: Json, config_path: str, worker: Json | None, *, watched: bool = False) -> Probe:
    """`worker` is the row's worker kind as the config at `config_path` has it now."""
    ours, process, tier = row.get("paneproof", {}), row["process"], row["tier"]
    spellings = (config.our_arguments, config.foremans_arguments)
    return Probe(
        subject=Subject(row["agent"], row["pane_id"]),
        kind=row["kind"],
        model=tier["model"],
        pid=int(process["pid"]),
        argv=tuple(process["argv"]) if "argv" in process else None,
        tier_arguments=tuple(tuple(spell(worker, tier)) for spell in spellings if worker),
        shell=optional(Root, ours.get("shell")),
        session=optional(Session, row["native"] or row.get("startup_native")),
        markers=config.markers_of(worker) if worker else None,
        watched=watched,
        worker_kind=row["worker_kind"],
        config_path_then=row["config_path"],
        config_path_now=config_path,
        config_sha256_then=row["config_sha256"],
        config_sha256_now=digest(worker) if worker and worker["kind"] == row["kind"] else None,
        transcript=ours.get("transcript"),
        dispatched=False,
        row_sha256=row_digest(row),
    )


def row_digest(row: Json) -> str:
    """The digest of all in a probe's row that its close does not change."""
    return digest({key: row[key] for key in row.keys() - {"status", "closure", "paneproof"}})


def unused_pane_of(note: Json, pane_id: str) -> UnusedPane:
    """A probe whose process was never bound. With no pane on record or in Herdr, the id is ""."""
    ours, subject = note["paneproof"], Subject(note["agent"], pane_id)
    shell, idle_screen = optional(Root, ours.get("shell")), ours.get("idle_screen")
    return UnusedPane(subject, note["kind"], shell, idle_screen, watched=False, dispatched=False)
