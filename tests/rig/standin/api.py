"""The methods of Herdr's socket API that paneproof and its tests call."""

import re
import shlex
import subprocess
import threading
import time
from collections.abc import Callable
from pathlib import Path

from .. import processes
from ..wire import CallFailed, Json
from . import keys, reads
from .layout import Workspace
from .occupant import KINDS, Occupant
from .pane import Pane
from .session import Session

_RELEASE = {"version": "0.8.2", "protocol": 20}
_SHELLS = ("sh", "bash", "dash", "zsh", "fish")
_OK = {"type": "ok"}


def ping(session: Session, params: Json) -> Json:
    capabilities = {"live_handoff": False, "detached_server_daemon": False}
    return {"type": "pong", **_RELEASE, "capabilities": capabilities}


def session_snapshot(session: Session, params: Json) -> Json:
    panes = session.panes
    snapshot = {
        **_RELEASE,
        **{f"focused_{k}": v for pane in panes if pane.focused for k, v in pane.ids().items()},
        "workspaces": workspace_list(session, {})["workspaces"],
        "tabs": [tab.as_json() for tab in session.tabs],
        "panes": [pane.as_pane() for pane in panes],
        "layouts": [tab.as_layout(session.size) for tab in session.tabs],
        "agents": agent_list(session, {})["agents"],
    }
    return {"type": "session_snapshot", "snapshot": snapshot}


def workspace_create(session: Session, params: Json) -> Json:
    label = params.get("label") or Path(session.folder(params.get("cwd"))).name
    workspace = session.new_workspace(label)
    made = tab_create(session, {**params, "workspace_id": workspace.id, "label": None})
    return {**made, "type": "workspace_created", "workspace": _described(session, workspace)}


def workspace_move(session: Session, params: Json) -> Json:
    _reorder(session.workspaces, session.workspace(params["workspace_id"]), params["insert_index"])
    return workspace_list(session, {})


def tab_create(session: Session, params: Json) -> Json:
    tab = session.workspace(params["workspace_id"]).new_tab(params.get("label"))
    pane = session.open(tab, params.get("cwd"), params.get("env") or {})
    if params.get("focus"):
        session.focus(pane)
    return {"type": "tab_created", "tab": tab.as_json(), "root_pane": pane.as_pane()}


def tab_move(session: Session, params: Json) -> Json:
    tab = session.tab(params["tab_id"])
    _reorder(tab.workspace.tabs, tab, params["insert_index"])
    return {"type": "tab_list", "tabs": [each.as_json() for each in tab.workspace.tabs]}


def tab_rename(session: Session, params: Json) -> Json:
    tab = session.tab(params["tab_id"])
    tab.label = params["label"]
    return {"type": "tab_info", "tab": tab.as_json()}


def worktree_create(session: Session, params: Json) -> Json:
    """Check out a new branch of a workspace's repository, which makes it a group's parent."""
    parent = session.workspace(params["workspace_id"])
    repo = Path(processes.cwd(parent.panes[0].terminal.pid) or session.home)
    branch = params["branch"]
    path = params.get("path") or f"{session.home}/worktrees/{repo.name}/{branch}"
    git = subprocess.run(
        ["git", "worktree", "add", "-b", branch, path], cwd=repo, capture_output=True, text=True
    )
    if git.returncode:
        raise CallFailed("worktree_create_failed", git.stderr.strip())
    shared = {"repo_key": str(repo / ".git"), "repo_name": repo.name, "repo_root": str(repo)}
    parent.worktree = {**shared, "checkout_path": str(repo), "is_linked_worktree": False}
    created = workspace_create(session, {**params, "cwd": path})
    linked = {**shared, "checkout_path": path, "is_linked_worktree": True}
    session.workspaces[-1].worktree = created["workspace"]["worktree"] = linked
    worktree = {
        "path": path,
        "branch": branch,
        "label": repo.name,
        "open_workspace_id": created["workspace"]["workspace_id"],
        "is_linked_worktree": True,
        **dict.fromkeys(("is_bare", "is_detached", "is_prunable"), False),
    }
    return {**created, "type": "worktree_created", "worktree": worktree}


def workspace_list(session: Session, params: Json) -> Json:
    workspaces = [_described(session, each) for each in session.workspaces]
    return {"type": "workspace_list", "workspaces": workspaces}


def workspace_get(session: Session, params: Json) -> Json:
    workspace = session.workspace(params["workspace_id"])
    return {"type": "workspace_info", "workspace": _described(session, workspace)}


def pane_split(session: Session, params: Json) -> Json:
    target = session.find(params["target_pane_id"])
    split = target, params["direction"], params.get("ratio")
    pane = session.open(target.tab, params.get("cwd"), params.get("env") or {}, *split)
    if params.get("focus"):
        session.focus(pane)
    return {"type": "pane_info", "pane": pane.as_pane()}


def pane_rename(session: Session, params: Json) -> Json:
    session.find(params["pane_id"]).label = params["label"]
    return pane_get(session, params)


def pane_get(session: Session, params: Json) -> Json:
    return {"type": "pane_info", "pane": session.find(params["pane_id"]).as_pane()}


def pane_list(session: Session, params: Json) -> Json:
    wanted = params.get("workspace_id")
    panes = session.workspace(wanted).panes if wanted else session.panes
    return {"type": "pane_list", "panes": [pane.as_pane() for pane in panes]}


def pane_process_info(session: Session, params: Json) -> Json:
    pane = session.find(params.get("pane_id") or _focused_id(session))
    return {"type": "pane_process_info", "process_info": pane.as_process_info()}


def pane_read(session: Session, params: Json) -> Json:
    source, form = params["source"], params.get("format", "text")
    if source not in reads.SOURCES or form not in ("text", "ansi"):
        raise CallFailed("invalid_request", f"cannot read {source} as {form}")
    pane = session.find(params["pane_id"])
    text, truncated = reads.read(pane.terminal.screen, source, form, params.get("lines"))
    read = {"source": source, "format": form, "text": text, "revision": 0, "truncated": truncated}
    return {"type": "pane_read", "read": {**pane.ids(), **read}}


def pane_close(session: Session, params: Json) -> Json:
    pane = session.find(params["pane_id"])
    if session.is_group_parent(pane):
        raise CallFailed("confirmation_required", "the pane is the last of a group's parent")
    session.close(pane)
    return _OK


def pane_send_text(session: Session, params: Json) -> Json:
    session.find(params["pane_id"]).terminal.write(params["text"])
    return _OK


def pane_send_keys(session: Session, params: Json) -> Json:
    return pane_send_input(session, {"pane_id": params["pane_id"], "keys": params["keys"]})


def pane_send_input(session: Session, params: Json) -> Json:
    terminal = session.find(params["pane_id"]).terminal
    pressed = "".join(map(keys.encode, params.get("keys", [])))
    terminal.paste(params.get("text", ""))
    terminal.write(pressed)
    return _OK


def pane_move(session: Session, params: Json) -> Json:
    pane, to = session.find(params["pane_id"]), params["destination"]
    before = pane.ids()
    if to["type"] == "tab":
        split = session.find(to["target_pane_id"]), to["split"], to.get("ratio")
        session.move(pane, session.tab(to["tab_id"]), *split)
    elif to["type"] == "new_tab":
        session.move(pane, session.workspace(to["workspace_id"]).new_tab())
    else:
        session.move(pane, session.new_workspace(pane.tab.workspace.label).new_tab())
    if params.get("focus"):
        session.focus(pane)
    moved = {
        "changed": True,
        **{f"previous_{key}": value for key, value in before.items()},
        "pane": pane.as_pane(),
        "target_layout": pane.tab.as_layout(session.size),
        "focused_pane_id": pane.tab.active.id,
    }
    return {"type": "pane_move", "move_result": moved}


def pane_report_agent_session(session: Session, params: Json) -> Json:
    pane = session.find(params["pane_id"])
    source, agent, value = params["source"], params["agent"], params.get("agent_session_id")
    if value and source == f"herdr:{agent}":
        pane.occupant.session = {"source": source, "agent": agent, "kind": "id", "value": value}
    return _OK


def agent_start(session: Session, params: Json) -> Json:
    name, argv = params["name"], [params["kind"], *params.get("args", [])]
    if not re.fullmatch(r"[a-z][a-z0-9_-]{0,31}", name):
        raise CallFailed("invalid_agent_name", f"{name} is not a valid name")
    if argv[0] not in KINDS:
        raise CallFailed("unsupported_agent_kind", f"{argv[0]} is not a known kind")
    if re.search(r"[\x00-\x1f\x7f-\x9f]", "".join(argv)):
        raise CallFailed("invalid_agent_argument", "an argument has a control character")
    if any(pane.occupant.name == name for pane in session.panes):
        raise CallFailed("agent_name_taken", f"{name} is taken")
    pane = _free_pane(session, params["pane_id"])
    timeout = params.get("timeout_ms", 30_000)
    if not 3000 < timeout <= 300_000:
        raise CallFailed("invalid_agent_timeout", f"{timeout} ms is out of range")
    pane.occupant = Occupant(name, deadline=time.monotonic() + timeout / 1000)
    pane.terminal.paste(" ".join(map(shlex.quote, argv)))
    pane.terminal.write("\r")
    return {"type": "agent_started", "agent": pane.as_agent(), "argv": argv}


def agent_get(session: Session, params: Json) -> Json:
    return {"type": "agent_info", "agent": _with_agent(session, params["target"]).as_agent()}


def agent_rename(session: Session, params: Json) -> Json:
    pane = _with_agent(session, params["target"])
    pane.occupant.name = params["name"]
    return {"type": "agent_info", "agent": pane.as_agent()}


def agent_prompt(session: Session, params: Json) -> Json:
    pane = _with_agent(session, params["target"])
    pane.terminal.paste(params["text"])

    def press_enter() -> None:
        with session.lock:
            if pane in session.panes:
                pane.terminal.write("\r")

    threading.Timer(0.3, press_enter).start()
    return {"type": "agent_prompted", "agent": pane.as_agent()}


def agent_list(session: Session, params: Json) -> Json:
    agents = [pane.as_agent() for pane in session.panes if pane.has_agent]
    return {"type": "agent_list", "agents": agents}


def resize(session: Session, params: Json) -> Json:
    session.resize(params["cols"], params["rows"])
    return _OK


def restart(session: Session, params: Json) -> Json:
    session.restore()
    return _OK


def _described(session: Session, workspace: Workspace) -> Json:
    return workspace.as_json(session.workspaces.index(workspace) + 1)


def _reorder(items: list, item: object, index: int) -> None:
    """The index counts the item itself, where it was."""
    index -= items.index(item) < index
    items.remove(item)
    items.insert(index, item)


def _focused_id(session: Session) -> str:
    return next((pane.id for pane in session.panes if pane.focused), "")


def _with_agent(session: Session, target: str) -> Pane:
    for pane in session.panes:
        if pane.has_agent and target in (pane.id, pane.occupant.name):
            return pane
    raise CallFailed("agent_not_found", f"agent target {target} not found")


def _free_pane(session: Session, pane_id: str) -> Pane:
    pane = next((pane for pane in session.panes if pane.id == pane_id), None)
    if pane is None:
        raise CallFailed("agent_pane_not_found", f"pane {pane_id} not found")
    foreground = pane.as_process_info().get("foreground_processes", [])
    idle = [p["pid"] == pane.terminal.pid and p["name"] in _SHELLS for p in foreground] == [True]
    if pane.has_agent or not idle:
        raise CallFailed("agent_pane_busy", f"pane {pane_id} is not at a free shell")
    return pane


METHODS: dict[str, Callable[[Session, Json], Json]] = {
    "ping": ping,
    "session.snapshot": session_snapshot,
    "workspace.get": workspace_get,
    "workspace.list": workspace_list,
    "workspace.create": workspace_create,
    "workspace.move": workspace_move,
    "tab.create": tab_create,
    "tab.move": tab_move,
    "tab.rename": tab_rename,
    "worktree.create": worktree_create,
    "pane.get": pane_get,
    "pane.list": pane_list,
    "pane.process_info": pane_process_info,
    "pane.read": pane_read,
    "pane.close": pane_close,
    "pane.send_text": pane_send_text,
    "pane.send_keys": pane_send_keys,
    "pane.send_input": pane_send_input,
    "pane.move": pane_move,
    "pane.split": pane_split,
    "pane.rename": pane_rename,
    "pane.report_agent_session": pane_report_agent_session,
    "agent.start": agent_start,
    "agent.get": agent_get,
    "agent.rename": agent_rename,
    "agent.prompt": agent_prompt,
    "agent.list": agent_list,
    # These two are not Herdr's. They stand for attaching a client and for restarting the server.
    "standin.resize": resize,
    "standin.restart": restart,
}
