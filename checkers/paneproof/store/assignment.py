"""The rows that `apply` writes as a dispatch goes along. Each method is one durable step."""

import os

from paneproof.observe import files
from paneproof.observe.ledger import BOOTSTRAP, SUPERVISION, Ledger, Supervision
from paneproof.proof.evidence import ABSENT, File, Json, sha256
from paneproof.store import locks, own, rows, writer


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
    with locks.supervision(state_path + SUPERVISION):
        supervision = Supervision(state_path)
        if (member := supervision.members.get(name)) and member["active"]:
            evidence = rows.supervision_receipt(files.require(state_path, files.LARGE_LIMIT))
            rows.resolve(member, at, words, [evidence])
            writer.write_json(supervision.path, supervision.document)


class Assignment:
    def __init__(self, ledger: Ledger, at: str, row: Json) -> None:
        """Saves the dispatch as `reserved`, before there is any pane."""
        self._ledger, self._at = ledger, at
        self._state = ledger.state or own.new_state(ledger.path)
        self.row = {"at": at, "schema_version": 4, "status": "reserved", **row}
        self.row |= {"fix_round": None, "observed_before": None, "result": None, "report": None}
        self._state["recovery"]["dispatches"].append(self.row)
        self.save("dispatch_reserved", fix_round=None)

    @property
    def tier(self) -> Json:
        tier: Json = self.row["context_before_send"]["tier"]
        return tier

    def save(self, event: str | None = None, **details: object) -> None:
        if event:
            rows.add_event(self._state, self._at, event, self.row, **details)
        writer.write_json(self._ledger.path, self._state)

    def opened(self, pane_id: str, shell: Json) -> None:
        self.row["observed_before"] = {"pane_id": pane_id}
        self.row["paneproof"]["shell"] = shell
        self.save()

    def launched(self, process: Json) -> None:
        """Saves the origin and the member. No input may go to the agent before this."""
        row, shell = self.row, self.row["paneproof"]["shell"]
        self.tier["verified"] = process
        origin = rows.origin(row["id"], self._at, shell["pid"], process)
        self._ledger.add_origin(origin | {"paneproof": {"shell": shell}})
        writer.write_json(self._ledger.path + BOOTSTRAP, self._ledger.bootstrap)
        assignment = {key: row[key] for key in ("id", "agent", "task")}
        assignment |= {"report": row["paneproof"]["report"], "pane_id": process["pane_id"]}
        member = {"schema_version": 1, "id": row["id"], "at": self._at}
        member["assignment"] = assignment | {"native_session": None}
        member |= {"active": True, "observed": {}, "resolution": None, "refinements": []}
        with locks.supervision(self._ledger.path + SUPERVISION):
            supervision = Supervision(self._ledger.path)
            document = supervision.document or own.new_supervision(self._ledger.path)
            document["members"].append(member)
            writer.write_json(supervision.path, document)

    def sending(self, state: Json, session: Json | None) -> None:
        self.row["observed_before"] |= state | {"context_session": session}
        self.row["context_before_send"]["context_session"] = session
        self.row["status"] = "sending"
        self.save("dispatch_sending")

    def sent(self, started: bool, session: Json | None) -> None:
        row, status = self.row, "applied" if started else "sent_but_not_started"
        shared = {key: row[key] for key in ("role", "agent", "task", "fix_round")}
        shared |= {"status": status, "context_session": session}
        row |= {"status": status, "assignment_index": len(self._state["assignments"])}
        row["result"] = shared | {"started": started, "assignment_scoped": True}
        self._state["assignments"].append({"schema_version": 11, "at": self._at, **shared})
        self.save("dispatch_recorded", status=status, assignment_index=row["assignment_index"])

    def save_snapshot(self, text: str) -> None:
        path = own.evidence_path(self._ledger.path, self.row["id"], "pane.txt")
        writer.write(path, content := text.encode())
        self.row["paneproof"]["snapshot"] = File(path, content, 0).receipt

    def aborted(self, reason: str, **ours: Json) -> None:
        """Only for a dispatch that sent no input, and has no pane any more."""
        self.row["status"] = "not_sent"
        self.row["paneproof"] |= ours
        self.save("dispatch_not_sent", reason=reason)
        settle_member(self._ledger.path, self.row["id"], self._at, f"Not sent: {reason}")
