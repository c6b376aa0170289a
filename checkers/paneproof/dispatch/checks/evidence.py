"""All that the files say about one failed dispatch, as the frozen values that its checkers take.

No field has a default, so nothing can be left out and then pass for "there was none".
"""

from msgspec import Struct, field

from paneproof.core.model import Absent, File, FileDigest, Root, Subject, Unknown

# The reason in a record that `close` or `sweep` wrote, with no person's word behind it.
AUTOMATIC_REASON = "Codex failed while starting, and paneproof found its pane unused."


class RecoveryRecord(Struct, frozen=True):
    """The record, which asks for a recovery."""

    sha256: str  # of all that it says
    snapshot: str = field(name="evidence")  # its path
    origin_evidence: str | None
    vouched: bool  # A person wrote it, or had `capture` write it.


class Verified(Struct, frozen=True):
    """The Codex process that the dispatcher launched, and saw running."""

    pid: int
    pane_id: str
    argv: tuple[str, ...]


class Dispatch(Struct, frozen=True):
    """One row of the state. Whatever the row does not record is None."""

    id: str
    agent: str
    task: str
    role: str
    status: str
    sha256: str  # of the parts that a recovery leaves as they are
    pane_id: str | None
    provider: str | None
    worker_kind: str | None  # None for a standing worker
    common: str | None
    brief: str | None
    model: str | None
    effort: str | None
    prompt_hash: str | None
    process: Verified | None
    silent_on_session: tuple[str, ...]  # the observations that do not say if there was one
    had_session: bool
    has_result: bool
    started: bool | None
    answers: tuple[str, ...]  # "report" and "refusal", if the row holds them
    dismissed: bool
    is_ours: bool  # Our own `apply` made it.
    process_birth: float | None
    snapshot: FileDigest | None  # the one that `apply` saved
    mark: int | None  # the input mark that was set just before that snapshot


class WorkerPast(Struct, frozen=True):
    """What else the state has under the worker's name."""

    assignments: int
    had_session: bool
    other_dispatches: tuple[tuple[str, str], ...]  # each one's id and status


class Sighting(Struct, frozen=True):
    """One thing that supervision recorded of a worker."""

    kind: str  # such as identity, report or lifecycle
    has_session: bool
    present: bool
    status: str | None


class Member(Struct, frozen=True):
    """The worker as supervision knows it."""

    agent: str
    task: str
    pane_id: str | None
    report: str
    sightings: tuple[Sighting, ...]
    events: int
    unacknowledged: tuple[str, ...]


class Origin(Struct, frozen=True):
    """The shell that launched Codex, as it was recorded."""

    sha256: str  # of the whole row
    shell_pid: int
    shell: Root | None  # Only we record this much.
    imported_from: FileDigest | None


class Outcome(Struct, frozen=True):
    """What an earlier run of this recovery recorded."""

    record_sha256: str
    origin_sha256: str
    snapshot: FileDigest
    shell: Root | None
    screen_sha256: str | None
    closed: bool


class SavedProcess(Struct, frozen=True):
    pid: int
    argv_sha256: str
    launches_sha256: str | None  # for npm's launcher, the digest of the arguments that it passes on


class OriginArchive(Struct, frozen=True, tag=True):
    """A saved listing of the pane's foreground, from while Codex ran."""

    file: FileDigest
    pane_id: str
    shell_pid: int
    foreground_group: int | None
    foreground: tuple[SavedProcess, ...]


class Attestation(Struct, frozen=True):
    """What `capture --untouched` recorded on a person's word."""

    snapshot: FileDigest
    mark: int | None  # the input mark that was set just before the snapshot
    shell: Root | None


class FailedStart(Struct, frozen=True):
    """All that the files say of one failed dispatch."""

    record: RecoveryRecord
    dispatch: Dispatch
    snapshot: File | Absent | Unknown
    history: WorkerPast
    member: Member | None
    foreman_sha256: str | None  # for a service task, the identity that the caller must have
    origin: Origin | None
    outcome: Outcome | None
    common: File | Absent | Unknown
    brief: File | Absent | Unknown
    origin_archive: OriginArchive | Absent | Unknown
    report_exists: bool | Unknown
    endings: tuple[str, ...]  # closing sentences that the user vouches for
    attestation: Attestation | None

    @property
    def mark(self) -> int | None:
        return self.dispatch.mark or (self.attestation.mark if self.attestation else None)

    @property
    def subject(self) -> Subject:
        return Subject(self.dispatch.agent, self.dispatch.pane_id or "")
