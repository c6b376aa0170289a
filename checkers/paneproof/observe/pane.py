"""Takes one look at a pane: Herdr's records, then the process table, and the screen last."""

import os
from collections.abc import Iterable

from paneproof.herdr import Herdr
from paneproof.observe import processes
from paneproof.proof.evidence import Caller, Json, Look, Subject, Unknown, Vacancy


def look_at(herdr: Herdr, subject: Subject, recorded: Iterable[int] = ()) -> Look | Vacancy:
    """`recorded` are the ids of processes to report on wherever they are."""
    caller = _caller(herdr)
    pane = herdr.about(subject.pane_id, "pane.get", "pane") if subject.pane_id else None
    session = herdr.call("session.snapshot", "snapshot")
    agents = tuple(
        agent
        for agent in session["agents"]
        if agent.get("name") == subject.agent or agent["pane_id"] == subject.pane_id
    )
    if pane is None:
        return Vacancy(subject, agents, processes.table(None, recorded), caller)
    workspaces = tuple(
        each
        for each in session["workspaces"]
        if each["workspace_id"] == pane["workspace_id"] or each.get("worktree")
    )
    # These two say "not found" also for a restored pane that waits to resume its agent.
    no_terminal = Unknown(f"Pane {subject.pane_id} has no running terminal.")
    info = herdr.about(subject.pane_id, "pane.process_info", "process_info")
    table = processes.table(info.get("shell_pid") if info else None, recorded)
    screen = herdr.screen(subject.pane_id) or no_terminal
    return Look(subject, agents, table, caller, pane, workspaces, info or no_terminal, screen)


def _caller(herdr: Herdr) -> Caller:
    named = os.environ.get("HERDR_PANE_ID")
    home = os.environ.get("HERDR_SOCKET_PATH")
    pane: Json = {}
    # The id is the one at launch, so Herdr is asked what it has become.
    if named and (home is None or os.path.realpath(home) == os.path.realpath(herdr.socket_path)):
        pane = herdr.about(named, "pane.get", "pane") or {}
    session = pane.get("agent_session") or {}
    identity = {
        "kind": session.get("kind"),
        "value": session.get("value"),
        "cwd": _cwd(),
        "herdr_env": os.environ.get("HERDR_ENV"),
        "pane_id": named,
    }
    if identity["kind"] == "path" and isinstance(identity["value"], str):
        identity["value"] = os.path.realpath(identity["value"])
    return Caller(processes.lineage(), pane.get("pane_id"), identity)


def _cwd() -> str | None:
    try:
        return os.getcwdb().decode(errors="replace")
    except OSError:  # It was deleted.
        return None
