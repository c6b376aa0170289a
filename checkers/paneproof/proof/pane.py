"""Checkers of the pane as Herdr shows it. Every job that closes a pane runs these."""

from paneproof.proof import rules
from paneproof.proof.evidence import Look, Screen, Unknown, Vacancy
from paneproof.proof.verdict import Finding, Refusal, proves
from paneproof.text.escapes import UnknownEscape, strip
from paneproof.text.safe import quoted


@proves("The pane id is the pane's own, not an alias")
def pane_id_is_canonical(look: Look) -> Finding:
    answered = [look.pane["pane_id"]]
    if not isinstance(look.foreground, Unknown):
        answered.append(look.foreground["pane_id"])
    if isinstance(look.screen, Screen):
        answered.append(look.screen.pane_id)
    for pane_id in answered:
        if pane_id != look.subject.pane_id:
            return Refusal(rules.PANE_MOVED, f"Pane {look.subject.pane_id} is now {pane_id}.")
    return {"terminal_id": look.pane["terminal_id"]}


@proves("The pane is not the caller's own")
def pane_is_not_the_callers(look: Look) -> Finding:
    named = look.caller.pane_id == look.pane["pane_id"]
    if named or (look.shell and look.shell.pid in look.caller.pids):
        return Refusal(rules.OWN_PANE, f"This command runs in pane {look.subject.pane_id}.")
    return {}


@proves("Closing the pane closes no worktree group")
def pane_is_not_a_groups_last(look: Look) -> Finding:
    own = [each for each in look.workspaces if each["workspace_id"] == look.pane["workspace_id"]]
    if not own:
        return Refusal(rules.PANE_MOVED, "The pane left its workspace while we looked at it.")
    worktree = own[0].get("worktree")
    if worktree and not worktree["is_linked_worktree"] and own[0]["pane_count"] <= 1:
        repos = [(each.get("worktree") or {}).get("repo_key") for each in look.workspaces]
        if repos.count(worktree["repo_key"]) > 1:
            message = f"Pane {look.subject.pane_id} is the last of a worktree group's parent."
            return Refusal(rules.GROUP_PARENT, message)
    return {"workspace_id": own[0]["workspace_id"]}


@proves("Herdr has no agent of this name, and none in the pane")
def no_agent_is_registered(look: Look | Vacancy, _case: object) -> Finding:
    for agent in look.agents:
        name = quoted(agent.get("name") or agent.get("agent") or "unnamed")
        return Refusal(rules.AGENT_PRESENT, f"Herdr has the agent {name} in {agent['pane_id']}.")
    if isinstance(look, Look) and (look.pane.get("agent") or look.pane.get("agent_session")):
        return Refusal(rules.AGENT_PRESENT, f"Herdr has an agent in {look.subject.pane_id}.")
    return {}


@proves("The screen can be read")
def screen_is_readable(look: Look) -> Finding:
    text = visible_text(look)
    if isinstance(text, Refusal):
        return text
    return {"truncated": isinstance(look.screen, Screen) and look.screen.truncated}


def visible_text(look: Look) -> str | Refusal:
    if isinstance(look.screen, Unknown):
        return Refusal(rules.SCREEN_UNREADABLE, look.screen.unknown)
    try:
        text = strip(look.screen.text)
    except UnknownEscape as error:
        return Refusal(rules.SCREEN_UNREADABLE, f"The live screen holds {error}.")
    return text if text.strip() else Refusal(rules.SCREEN_UNREADABLE, "The screen read is empty.")
