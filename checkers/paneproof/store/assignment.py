"""The rows that `apply` writes as a dispatch goes along.

Each method is one durable step that holds the state's lock only to load, change and save. So any
number of dispatches can be in flight on one state.
"""

import os
from collections.abc import Iterator
from contextlib import contextmanager

from paneproof.errors import PaneproofError
from paneproof.observe import dossier, files
from paneproof.observe.ledger import BOOTSTRAP, SUPERVISION, Ledger, Supervision
from paneproof.proof.evidence import ABSENT, File, Json, sha256, tier_of
from paneproof.store import archive, locks, own, rows, writer
from paneproof.store.paths import Paths

PATIENCE = 120.0  # seconds; `measure` holds the lock for as long as its probes take


def frozen_copy(file: File) -> File:
    folder, name = os.path.split(file.path)
    stem, suffix = os.path.splitext(name)
    path = os.path.join(folder, ".dispatched", f"{stem}.{sha256(file.content)[:16]}{suffix}")
    return file._replace(path=path)


def freeze(copy: File) -> None:
    present = files.read(copy.path, files.FROZEN_LIMIT)
    if present is ABSENT or present.content != copy.content:
        writer.write(copy.path, copy.content)


def settle_member(state_path: str, name: str, at: str, words: str) -> None:
    """Call this before the dispatch is settled, so that a crash leaves it waiting in `status`."""
    with locks.supervision(state_path + SUPERVISION):
        supervision = Supervision(state_path)
        if (member := supervision.members.get(name)) and member["active"]:
            evidence = rows.supervision_receipt(files.require(state_path, files.LARGE_LIMIT))
            rows.resolve(member, at, words, [evidence])
            writer.write_json(supervision.path, supervision.document)


class Assignment:
    def __init__(self, paths: Paths, at: str, row: Json) -> None:
        self._paths, self._at = paths, at
        self.row = {"at": at, "schema_version": 4, "status": "reserved", **row}
        unset = ("fix_round", "plan", "work", "observed_before", "result", "report")
        self.row |= dict.fromkeys(unset)

    def reserve(self, ledger: Ledger) -> None:
        """Saves the dispatch before there is any pane. The caller holds the lock."""
        state = ledger.state or own.new_state(ledger.path)
        state["recovery"]["dispatches"].append(self.row)
        rows.add_event(state, self._at, "dispatch_reserved", self.row, fix_round=None)
        writer.write_json(ledger.path, state)

    def opened(self, pane_id: str, shell: Json) -> None:
        with self._step():
            self.row["observed_before"] = {"pane_id": pane_id}
            self.row["paneproof"]["shell"] = shell

    def launched(self, process: Json, birth: float | None) -> None:
        """Saves the origin and the member. No input may go to the agent before this."""
        with self._step() as ledger:
            ours = self.row["paneproof"]
            ours["process"] = {"pid": process["pid"], "birth": birth}
            tier_of(self.row)["verified"] = process
            origin = rows.origin(self.row["id"], self._at, ours["shell"]["pid"], process)
            origin["paneproof"] = {key: ours[key] for key in ("shell", "process")}
            ledger.add_origin(origin)
            writer.write_json(ledger.path + BOOTSTRAP, ledger.bootstrap)
            self._enrol(process["pane_id"])

    def sending(self, rest: Json, session: Json | None) -> None:
        with self._step() as ledger:
            row, context = self.row, self.row["context_before_send"]
            row["status"] = "sending"
            row["observed_before"] |= rest | {"context_session": session}
            context |= {"cleared": True, "clear_reason": "automatic", "context_session": session}
            rows.add_event(ledger.state, self._at, "dispatch_sending", row, context=context)

    def save_snapshot(self, text: str) -> Json:
        """It needs no lock, so it is saved at once. Returns the receipt for `sent`."""
        path = dossier.path(self._paths.state, self.row["id"], dossier.SNAPSHOT)
        writer.write(path, content := text.encode())
        return File(path, content, 0).receipt

    def sent(self, started: bool, session: Json | None, **ours: Json) -> None:
        with self._step() as ledger:
            row, status = self.row, "applied" if started else "sent_but_not_started"
            shared = {key: row[key] for key in ("at", "role", "agent", "task", "fix_round")}
            shared |= row["context_before_send"] | {"status": status, "context_session": session}
            made = {"schema_version": 11, **shared, "role": row["role"].partition("#")[0]}
            made |= dict.fromkeys(("requirements", "reviewer_scope", "judge_mode"))
            result = shared | {"landed": started, "started": started, "assignment_scoped": True}
            result |= {key: row[key] for key in ("worker_kind", "schema_version")}
            where = {"status": status, "assignment_index": len(ledger.state["assignments"])}
            ledger.state["assignments"].append(made)
            row |= where | {"result": result, "paneproof": row["paneproof"] | ours}
            rows.add_event(ledger.state, self._at, "dispatch_recorded", row, **where)

    def aborted(self, reason: str, **ours: Json) -> None:
        """Only for a dispatch that sent no input, and has no pane any more."""
        with self._step() as ledger:
            settle_member(ledger.path, self.row["id"], self._at, f"Not sent: {reason}")
            self.row["status"] = "not_sent"
            self.row["paneproof"] |= ours
            if "archive" in ours:
                archive.seal(self.row)
            rows.add_event(ledger.state, self._at, "dispatch_not_sent", self.row, reason=reason)

    @contextmanager
    def _step(self) -> Iterator[Ledger]:
        """While the step lasts, `self.row` is the row in the ledger that will be saved."""
        with locks.transaction(self._paths, patience=PATIENCE):
            ledger, name = Ledger(self._paths.state), self.row["id"]
            saved = ledger.dispatches.get(name)
            if saved is None or saved != self.row:
                raise PaneproofError("state_error", f"Another command has changed {name}.")
            self.row = saved
            yield ledger
            writer.write_json(ledger.path, ledger.state)

    def _enrol(self, pane_id: str) -> None:
        row, path = self.row, self._paths.state
        assignment = {key: row[key] for key in ("id", "agent", "task")}
        assignment |= {"report": row["paneproof"]["report"], "pane_id": pane_id}
        member = {"schema_version": 1, "id": row["id"], "at": self._at}
        member["assignment"] = assignment | {"native_session": None}
        member |= {"active": True, "observed": {}, "resolution": None, "refinements": []}
        with locks.supervision(path + SUPERVISION):
            supervision = Supervision(path)
            document = supervision.document or own.new_supervision(path)
            document["members"].append(member)
            writer.write_json(supervision.path, document)
