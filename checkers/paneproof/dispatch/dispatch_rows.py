"""The rows that `apply` writes as a dispatch goes along.

Each method is one durable step that holds the state's lock only to load, change and save. So any
number of dispatches can be in flight on one state.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from msgspec import to_builtins

from paneproof.core.errors import PaneproofError
from paneproof.core.model import ABSENT, File, Json, Root, Session
from paneproof.dispatch.foreman import rows
from paneproof.dispatch.foreman.consistency import in_history
from paneproof.dispatch.foreman.paths import BOOTSTRAP_SUFFIX, SUPERVISION_SUFFIX, Paths
from paneproof.dispatch.foreman.state import LiveState, Supervision, new_state, new_supervision
from paneproof.dispatch.foreman.transaction import transaction
from paneproof.dispatch.gather import SNAPSHOT, dispatch_file
from paneproof.executor.archive import seal
from paneproof.host import files, locks, writer

LOCK_SECONDS = 120.0  # `measure` holds the lock for as long as its probes take


def freeze(copy: File) -> None:
    """Save the copy of COMMON or a brief, unless it is there already."""
    present = files.read(copy.path, files.FROZEN_LIMIT)
    if present is ABSENT or present.content != copy.content:
        writer.write(copy.path, copy.content)


def settle_members(state_path: str, names: Sequence[str], at: str, words: str) -> None:
    """Call this before the dispatches are settled, so that a crash leaves them in `status`."""
    with locks.exclusive(state_path + SUPERVISION_SUFFIX):
        supervision = Supervision.load(state_path)
        members = (supervision.members.get(name) for name in names)
        if active := [member for member in members if member and member["active"]]:
            evidence = rows.supervision_receipt(files.require(state_path, files.LARGE_LIMIT))
            for member in active:
                rows.resolve(member, at, words, [evidence])
            writer.write_json(supervision.path, supervision.document)


class DispatchRows:
    """`row` is the dispatch's own row, as it was last saved."""

    def __init__(self, paths: Paths, at: str, row: Json) -> None:
        self._paths, self._at = paths, at
        self.row = row

    def reserve(self, state: LiveState) -> None:
        """Saves the dispatch before there is any pane. The caller holds the lock."""
        unset = ("fix_round", "plan", "work", "observed_before", "result", "report")
        self.row = {"at": self._at, "schema_version": 4, "status": "reserved", **self.row}
        self.row |= dict.fromkeys(unset)
        document = state.document or new_state(state.path)
        document["recovery"]["dispatches"].append(self.row)
        rows.add_event(document, self._at, "dispatch_reserved", self.row, fix_round=None)
        writer.write_json(state.path, document)

    def opened(self, pane_id: str, shell: Root) -> None:
        """Saves the pane, as soon as it has a shell."""
        with self._step():
            self.row["observed_before"] = {"pane_id": pane_id}
            self.row["paneproof"]["shell"] = to_builtins(shell)

    def launched(self, process: Json, birth: float | None) -> None:
        """Saves the origin and the member. No input may go to the agent before this."""
        with self._step() as state:
            ours = self.row["paneproof"]
            ours["process"] = {"pid": process["pid"], "birth": birth}
            rows.tier_of(self.row)["verified"] = process
            origin = rows.origin(self.row["id"], self._at, ours["shell"]["pid"], process)
            origin["paneproof"] = {key: ours[key] for key in ("shell", "process")}
            state.add_origin(origin)
            writer.write_json(state.path + BOOTSTRAP_SUFFIX, state.bootstrap)
            self._enrol(process["pane_id"])

    def sending(self, rest: Json, native: Session | None) -> None:
        """Saves that the prompt is about to go in. `rest` is how the idle Codex was seen."""
        session = to_builtins(native)
        with self._step() as state:
            row, context = self.row, self.row["context_before_send"]
            row["status"] = "sending"
            row["observed_before"] |= rest | {"context_session": session}
            context |= {"cleared": True, "clear_reason": "automatic", "context_session": session}
            rows.add_event(state.document, self._at, "dispatch_sending", row, context=context)

    def save_snapshot(self, text: str) -> Json:
        """It needs no lock, so it is saved at once. Returns the receipt for `sent`."""
        path = dispatch_file(self._paths.state, self.row["id"], SNAPSHOT)
        writer.write(path, content := text.encode())
        return dict(to_builtins(File(path, content, 0).digest))

    def sent(self, started: bool, native: Session | None, **ours: object) -> None:
        """Saves how the send ended. `ours` goes under the row's `paneproof` key."""
        session = to_builtins(native)
        with self._step() as state:
            row, status = self.row, "applied" if started else "sent_but_not_started"
            shared = {key: row[key] for key in ("at", "role", "agent", "task", "fix_round")}
            shared |= row["context_before_send"] | {"status": status, "context_session": session}
            made = {"schema_version": 11, **shared, "role": row["role"].partition("#")[0]}
            made |= dict.fromkeys(("requirements", "reviewer_scope", "judge_mode"))
            result = shared | {"landed": started, "started": started, "assignment_scoped": True}
            result |= {key: row[key] for key in ("worker_kind", "schema_version")}
            assignments = state.document["assignments"]
            index = in_history(state.document, "assignments") + len(assignments)
            # A dispatch that carries on after a dialog has its assignment already.
            if earlier := state.assignments_of[row["agent"]]:
                earlier[0] |= made
                index = row.get("assignment_index", index)
            else:
                assignments.append(made)
            where = {"status": status, "assignment_index": index}
            row |= where | {"result": result, "paneproof": row["paneproof"] | ours}
            rows.add_event(state.document, self._at, "dispatch_recorded", row, **where)

    def aborted(self, reason: str, **ours: Json) -> None:
        """Only for a dispatch that sent no input, and has no pane any more."""
        with self._step() as state:
            settle_members(state.path, [self.row["id"]], self._at, f"Not sent: {reason}")
            self.row["status"] = "not_sent"
            self.row["paneproof"] |= ours
            if "archive" in ours:
                seal(self.row)
            rows.add_event(state.document, self._at, "dispatch_not_sent", self.row, reason=reason)

    @contextmanager
    def _step(self) -> Iterator[LiveState]:
        """While the step lasts, `self.row` is the row in the state that will be saved."""
        with transaction(self._paths, wait_seconds=LOCK_SECONDS, slims=False):
            state, name = LiveState(self._paths.state), self.row["id"]
            saved = state.dispatches.get(name)
            if saved is None or saved != self.row:
                raise PaneproofError("state_error", f"Another command has changed {name}.")
            self.row = saved
            yield state
            writer.write_json(state.path, state.document)

    def _enrol(self, pane_id: str) -> None:
        row, path = self.row, self._paths.state
        assignment = {key: row[key] for key in ("id", "agent", "task")}
        assignment |= {"report": row["paneproof"]["report"], "pane_id": pane_id}
        member = {"schema_version": 1, "id": row["id"], "at": self._at}
        member["assignment"] = assignment | {"native_session": None}
        member |= {"active": True, "observed": {}, "resolution": None, "refinements": []}
        with locks.exclusive(path + SUPERVISION_SUFFIX):
            supervision = Supervision.load(path)
            document = supervision.document or new_supervision(path)
            document["members"].append(member)
            writer.write_json(supervision.path, document)
