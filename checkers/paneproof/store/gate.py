"""The probe gate, open for writing. The caller holds the state's lock."""

import os
import threading
from contextlib import suppress

from paneproof.observe.probes import GATE, IN_FLIGHT, load_gate, load_in_flight
from paneproof.proof.evidence import Json
from paneproof.store import writer

# The order in which the foreman writes a row's keys.
_ORDER = (
    *("schema_version", "at", "status", "phase", "agent", "pane_id", "worker_kind", "kind"),
    *("config_path", "config_sha256", "window_group", "tier", "native", "startup_native"),
    *("process", "closure", "paneproof"),
)


class Gate:
    """Opening it migrates an older file, unless `read_only`."""

    def __init__(self, state_path: str, *, read_only: bool = False) -> None:
        self._state_path, self._read_only = state_path, read_only
        self._lock = threading.Lock()
        self._document, older = load_gate(state_path)
        self.in_flight = load_in_flight(state_path, self._document)
        if older:
            self.save()

    @property
    def rows(self) -> list[Json]:
        rows: list[Json] = self._document["records"]
        return rows

    @property
    def pending(self) -> list[Json]:
        return [row for row in self.rows if row["status"] == "pending"] + self.in_flight

    def blocker_of(self, worker: Json) -> Json | None:
        for row in self.pending:
            shared = worker["window_group"] and row["window_group"] == worker["window_group"]
            if shared or row["worker_kind"] == worker["name"]:
                return row
        return None

    def save(self) -> None:
        if not self._read_only:
            writer.write_json(self._state_path + GATE, self._document)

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
        return os.path.join(self._state_path + IN_FLIGHT, os.path.basename(note["agent"]) + ".json")
