"""Which dispatches wait for someone, where their evidence is, and the commands that move them."""

from collections.abc import Sequence

from paneproof.jobs.context import Context, ending_flags
from paneproof.jobs.launch import labelled_pane
from paneproof.observe import files
from paneproof.observe.ledger import Ledger
from paneproof.observe.pane import look_at
from paneproof.proof.evidence import ABSENT, Case, File, Json, Launch, Look, Subject, subject_of
from paneproof.proof.launch import nothing_is_left
from paneproof.proof.pane import visible_text
from paneproof.proof.verdict import Verdict
from paneproof.store import own, rows

REASON = "Codex failed while starting"


def waiting(ledger: Ledger) -> list[Json]:
    """Codex dispatches that never started a turn, and recoveries that never finished."""
    members = ledger.supervision.members

    def waits(row: Json) -> bool:
        outcome = ledger.outcome(row)
        if "dismissal" in row.get("paneproof", {}):
            return False
        if outcome is not ABSENT:
            return outcome["closure"] is None
        if row.get("provider") != "codex" or "worker_kind" not in row:
            return False
        unstarted = row["status"] == "applied" and (row.get("result") or {}).get("started") is False
        unsettled = members.get(row["id"], {}).get("active") and row.get("report") is None
        return row["status"] in rows.PENDING or bool(unstarted and unsettled)

    return [row for row in ledger.dispatches.values() if waits(row)]


def snapshot_path(ledger: Ledger, row: Json) -> str:
    return own.evidence_path(ledger.path, row["id"], "pane.txt")


def record_path(ledger: Ledger, row: Json) -> str:
    return own.evidence_path(ledger.path, row["id"], "record.json")


def has_snapshot(ledger: Ledger, row: Json) -> bool:
    """One that was saved and then removed counts, since no other may take its place."""
    recorded = "snapshot" in row.get("paneproof", {})
    return recorded or files.presence(snapshot_path(ledger, row)) is not ABSENT


def with_screen_as_snapshot(case: Case, look: Look, now: float) -> Case:
    """The case as it would be if the live screen were saved now."""
    text = visible_text(look)
    content = f"{text.rstrip()}\n".encode() if isinstance(text, str) else b""
    return case._replace(snapshot=File(case.record["evidence"], content, now))


def check_gone(context: Context, row: Json) -> Verdict:
    """Whether nothing is left of the pane of a dispatch in our own state."""
    pane_id = subject_of(row).pane_id or labelled_pane(context.herdr, row["agent"]) or ""
    shell = row.get("paneproof", {}).get("shell")
    launch = Launch(Subject(row["agent"], pane_id), "codex", shell, None, watched=False)
    look = look_at(context.herdr, launch.subject, [shell["pid"]] if shell else [])
    return nothing_is_left(look, launch)


def capture_command(context: Context, name: str, *flags: str) -> str:
    """The authorization is the user's to give, so its two values are left to fill in."""
    words = ["--reason", REASON, "--source", "WHO_DECIDED", "--quote", "THEIR_WORDS"]
    return context.command("capture", *flags, *words, *_operand(name))


def dismiss_command(context: Context, name: str) -> str:
    return context.command("dismiss", "--reason", "The pane is gone", *_operand(name))


def reconcile_command(context: Context, records: Sequence[str], endings: Sequence[str]) -> str:
    flags = [word for path in records for word in ("--record", path)]
    return context.command("reconcile-bootstrap", *flags, *ending_flags(endings))


def _operand(name: str) -> list[str]:
    return ["--", name] if name.startswith("-") else [name]
