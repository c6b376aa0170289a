"""Turns a probe's row, in the gate or in its note, into the evidence that its policy takes."""

from paneproof.core.model import Json, Root, Session, Subject, digest
from paneproof.dispatch.foreman import config
from paneproof.dispatch.foreman.rows import optional
from paneproof.dispatch.launch.policy import Launch
from paneproof.dispatch.usage.policy import Probe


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


def launch_of(note: Json, pane_id: str) -> Launch:
    """A probe whose process was never bound. With no pane on record or in Herdr, the id is ""."""
    ours, subject = note["paneproof"], Subject(note["agent"], pane_id)
    shell, idle_screen = optional(Root, ours.get("shell")), ours.get("idle_screen")
    return Launch(subject, note["kind"], shell, idle_screen, watched=False, dispatched=False)
