"""The rule registry: for each refusal a stable code, a name, why it matters and the way out."""

from typing import NamedTuple


class Remedy(NamedTuple):
    """A way out that only the pane of a dispatch has. `dispatch.advice` fills in its command."""

    sentence: str  # with {} in the place of the command
    command: tuple[str, ...]  # a subcommand and its flags
    for_the_foreman: str | None = None  # what to say instead if the dispatch is the foreman's

    def in_general(self, dispatch: str = "DISPATCH") -> str:
        subcommand, *flags = self.command
        return self.sentence.format(" ".join(["paneproof", subcommand, dispatch, *flags]))


class Rule(NamedTuple):
    """One cause of a refusal. Compare rules by `code`, since a command may replace the `help`."""

    code: str
    name: str
    why: str
    help: str  # the way out for any pane or file
    error: str  # the coarser code that a command exits with
    remedy: Remedy | None


RULES: dict[str, Rule] = {}
GROUPS = {
    "PP1": "Files",
    "PP2": "Dispatch and supervision",
    "PP3": "Snapshot and prompt",
    "PP4": "Origin",
    "PP5": "Pane, processes and screen",
    "PP6": "Probes",
    "PP7": "Receipts",
    "PP8": "Any pane",
}


def _rule(
    title: str, why: str, help: str, remedy: Remedy | None = None, error: str = "usage_error"
) -> Rule:
    code, name = title.split()
    RULES[code] = Rule(code, name, why, help, error, remedy)
    return RULES[code]


_GIVE_UP = Remedy(
    "To give up on the dispatch and close its pane on proof that it is idle, run `{}`.",
    ("dismiss", "--close"),
    "To give up on the dispatch, settle it with the foreman.",
)
_DISMISS = Remedy("To record that, run `{}`.", ("dismiss",), "Settle it with the foreman.")
_VOUCH = Remedy("Or give your word for it with `{}`.", ("capture",))
# Under some terminal types, `clear` alone keeps the scrollback.
CLEAR_THE_PANE = "empty the pane's scrollback with `clear; printf '\\033[3J'`."
_BY_HAND = "Look at the pane, and keep what matters."
_RESTORE = "Restore the file from a backup. paneproof has left it as it was."

FILE_UNREADABLE = _rule(
    "PP101 file-unreadable",
    "A file that is missing, forbidden or not a regular file is no evidence.",
    "Check the path and its permissions. It must name a regular file.",
)
FILE_TOO_LARGE = _rule(
    "PP102 file-too-large",
    "Each kind of file has a size limit far above real use.",
    "Check that the path names the right file.",
)
NOT_UTF8 = _rule(
    "PP103 not-utf8",
    "A guess at an encoding could change what the evidence says.",
    "Save the file as UTF-8.",
)
INVALID_JSON = _rule(
    "PP104 invalid-json",
    "Only strict JSON means the same to every reader.",
    "Mend the file at the place shown, or restore it from a backup.",
)
REPEATED_KEY = _rule(
    "PP105 repeated-key",
    "Readers disagree on which value of a repeated key counts.",
    "Remove one of the two.",
)
NESTED_TOO_DEEP = _rule(
    "PP106 nested-too-deep",
    "Real files nest about ten levels deep.",
    "Check that the path names the right file.",
)
SCHEMA_MISMATCH = _rule(
    "PP107 schema-mismatch",
    "The checkers rely on the shape that the schema states.",
    "Mend the value shown, or restore the file. `paneproof schema` lists the schemas.",
)
NEWER_VERSION = _rule(
    "PP108 newer-version",
    "A newer format may hold a guard that this release cannot see.",
    "Upgrade paneproof, or use the tool that wrote the file.",
)
FILE_INCONSISTENT = _rule(
    "PP109 file-inconsistent",
    "Rows that contradict each other show that the file was damaged or edited.",
    _RESTORE,
)
STATE_MOVED = _rule(
    "PP110 state-moved",
    "A supervision file is bound to one state path. A copy does not own the panes.",
    "Pass the original path with --state. To check a copy, use `paneproof lint --root DIR`.",
)

DISPATCH_UNKNOWN = _rule(
    "PP201 dispatch-unknown",
    "Only a dispatch in this state gives the right to close a pane.",
    "Check --state and the id. `paneproof status` lists the dispatches that wait.",
)
NOT_A_CODEX_WORKER = _rule(
    "PP202 not-a-codex-worker",
    "Only Codex prints an unsent draft, and only a worker made for one assignment is disposable.",
    _BY_HAND,
    _GIVE_UP,
)
SEND_NOT_RECORDED = _rule(
    "PP203 send-not-recorded",
    "Without the pane, process and prompt hash from before the send, nothing can be compared.",
    _BY_HAND,
    _GIVE_UP,
)
SESSION_RECORDED = _rule(
    "PP204 session-recorded",
    "A Codex session, or no word on one, means that a conversation may exist.",
    _BY_HAND,
    _GIVE_UP,
)
TURN_STARTED = _rule(
    "PP205 turn-started",
    "A turn that started may have changed files, whatever the screen shows now.",
    "Let the worker finish, or review what it did. Then `paneproof close` can close its pane.",
)
ALREADY_SETTLED = _rule(
    "PP206 already-settled",
    "The dispatch was settled in another way, so there is nothing to recover.",
    "If its pane is still open, `paneproof close` can close it.",
)
WORKER_HAS_HISTORY = _rule(
    "PP207 worker-has-history",
    "A worker with another assignment may hold that assignment's work.",
    _BY_HAND,
    _GIVE_UP,
)
REPORT_RECORDED = _rule(
    "PP208 report-recorded",
    "A report or a refusal on the dispatch shows that the worker answered.",
    "The dispatch was delivered. Review the answer, and then `paneproof close` the pane.",
)
REPORT_EXISTS = _rule(
    "PP209 report-exists",
    "Anything at the report's path may be this worker's output.",
    "Read it. If it is another worker's, move it away and run the command again.",
    _GIVE_UP,
)
RECORD_CHANGED = _rule(
    "PP210 record-changed",
    "A recovery that has begun belongs to the record that began it.",
    "Use the original record. If it is lost and the recovery is not finished, "
    "`paneproof status` gives the command that writes it out again.",
)
SNAPSHOT_REPLACED = _rule(
    "PP211 snapshot-replaced",
    "A later snapshot cannot show that nobody used the shell in between.",
    "Put the original snapshot back, byte for byte, if you have it.",
    _GIVE_UP,
)
NOT_ENROLLED = _rule(
    "PP220 not-enrolled",
    "Supervision holds the report path and all that was seen of the worker.",
    "Restore <state>.supervision.json if you can.",
    _GIVE_UP,
)
ENROLMENT_DIFFERS = _rule(
    "PP221 enrolment-differs",
    "Supervision has been watching another agent, task or pane.",
    _BY_HAND,
    _GIVE_UP,
)
WORK_OBSERVED = _rule(
    "PP222 work-observed",
    "A session, a report or a working state was seen once. Later silence does not undo that.",
    _BY_HAND,
    _GIVE_UP,
)
EVENTS_PENDING = _rule(
    "PP223 events-pending",
    "An observation that nobody has handled blocks the member's resolution.",
    "Run the foreman's `supervision-drain` and `supervision-ack`, then this command again.",
)
CALLER_NOT_FOREMAN = _rule(
    "PP224 caller-not-foreman",
    "Only the bound foreman may act on a service task.",
    "Run the command from the bound foreman's pane and working directory.",
)

SNAPSHOT_UNREADABLE = _rule(
    "PP301 snapshot-unreadable",
    "The snapshot is the only evidence of the screen before anyone could touch it.",
    "Point `evidence` at the original snapshot, saved as UTF-8, if you have it.",
    _GIVE_UP,
)
UNKNOWN_ESCAPE = _rule(
    "PP302 unknown-escape",
    "Dropping a control code that we do not know could hide text that a person saw.",
    "Use the text that `herdr pane read` printed, not a raw recording of the terminal.",
)
NO_DRAFT = _rule(
    "PP303 no-draft",
    "Only the unsent draft shows that the prompt never left the composer.",
    "If a snapshot of your own lacks only the scrollback, and nobody has used the shell, "
    "`paneproof capture` with --untouched takes a whole one.",
    _GIVE_UP,
)
DRAFT_INCOMPLETE = _rule(
    "PP304 draft-incomplete",
    "The rest of a cut prompt went somewhere else, perhaps to a dialog or the shell.",
    _BY_HAND,
    _GIVE_UP,
)
NO_BOOTSTRAP_ERROR = _rule(
    "PP305 no-bootstrap-error",
    "Only a failed account/read, or in a state of our own a locked database, is known to come "
    "before any turn.",
    _BY_HAND,
    _GIVE_UP,
)
OTHER_FAILURE = _rule(
    "PP306 other-failure",
    "When thread/start or turn/start fails, work may have begun.",
    _BY_HAND,
    _GIVE_UP,
)
SHELL_USED = _rule(
    "PP307 shell-used",
    "A second prompt means that someone has run something in this shell.",
    _BY_HAND,
    _GIVE_UP,
)
TEXT_TYPED = _rule(
    "PP308 text-typed",
    "A half-typed command is someone's work, and no process list shows it.",
    "Run the line or erase it, if it is yours.",
    _GIVE_UP,
)
LINE_UNCLEAR = _rule(
    "PP309 line-unclear",
    "A last line that is not surely an empty prompt may hold typed text, a heredoc or a question.",
    "Look at the pane. If the shell is at an empty prompt, exit it yourself.",
    _VOUCH,
)
FROZEN_FILE_UNREADABLE = _rule(
    "PP320 frozen-file-unreadable",
    "The prompt hash covers the frozen COMMON and brief.",
    "Put the frozen file back at the path shown, if you have it.",
    _GIVE_UP,
)
FROZEN_FILE_CHANGED = _rule(
    "PP321 frozen-file-changed",
    "The prompt hash covers every byte of the frozen COMMON and brief.",
    "Restore the frozen file if you can, byte for byte, line ends included.",
    _GIVE_UP,
)
DRAFT_DIFFERS = _rule(
    "PP322 draft-differs",
    "A draft that is not the dispatched prompt says nothing of what became of that prompt.",
    "If the record pairs this snapshot with the wrong dispatch, mend the record.",
    _GIVE_UP,
)
METADATA_DIFFERS = _rule(
    "PP323 metadata-differs",
    "The model, effort and hash in the draft must be those of the dispatch.",
    "If the record pairs this snapshot with the wrong dispatch, mend the record.",
    _GIVE_UP,
)
UNKNOWN_ENDING = _rule(
    "PP324 unknown-ending",
    "The prompt's last sentence is outside the hash, so it could be text that someone added.",
    "If your dispatcher does end its prompts so, pass that sentence with --prompt-ending.",
    _GIVE_UP,
)

SNAPSHOT_UNVOUCHED = _rule(
    "PP330 snapshot-unvouched",
    "A snapshot taken now cannot show what happened since Codex exited. Only a person can say.",
    "If you know that nobody has used the shell, run `paneproof capture` with --untouched.",
    _GIVE_UP,
)

ORIGIN_MISSING = _rule(
    "PP401 origin-missing",
    "Without the shell that launched Codex on record, any shell could be in that pane now.",
    "If you have `herdr pane process-info` output saved while Codex ran, give it to `paneproof "
    "capture` with --origin-evidence, or to the record as `origin_evidence`.",
    _GIVE_UP,
)
ORIGIN_ARCHIVE_UNREADABLE = _rule(
    "PP402 origin-archive-unreadable",
    "The record names an archive, so the archive is part of its evidence.",
    "Point `origin_evidence` at saved `herdr pane process-info` output.",
)
ORIGIN_ARCHIVE_DIFFERS = _rule(
    "PP403 origin-archive-differs",
    "Only an archive that shows the verified Codex in its pane ties that shell to the dispatch.",
    "Use an archive saved while this Codex ran, not after its exit.",
    _GIVE_UP,
)
ORIGINS_DISAGREE = _rule(
    "PP404 origins-disagree",
    "Two accounts of the launch differ, so one of them is wrong.",
    "Use the original archive, or drop `origin_evidence` if the origin was recorded at launch.",
)

PANE_MISSING = _rule(
    "PP501 pane-missing",
    "A pane that vanished before the first proof took its evidence with it.",
    "Whether the worker did any work is unknown.",
    _DISMISS,
    error="herdr_error",
)
WRONG_SESSION = _rule(
    "PP502 wrong-session",
    "Another Herdr session also answers that there is no such pane.",
    "Select the pane's own session with HERDR_SOCKET_PATH or HERDR_SESSION, and run this again.",
    error="herdr_error",
)
PANE_MOVED = _rule(
    "PP503 pane-moved",
    "Herdr keeps a moved pane's old id as an alias. Someone who moves a pane is using it.",
    _BY_HAND,
    _GIVE_UP,
)
OWN_PANE = _rule(
    "PP504 own-pane",
    "The close would kill the caller halfway through the job.",
    "Run the command from another pane.",
)
GROUP_PARENT = _rule(
    "PP505 group-parent",
    "Closing the last pane of a worktree group's parent closes every workspace of the group. "
    "In tmux, closing a session's last pane ends its client's popup.",
    "Open another tab or pane in that workspace or session, and run the command again.",
)
AGENT_PRESENT = _rule(
    "PP506 agent-present",
    "An agent that is alive, or another one in its pane, may be working.",
    "Look at the agent. If it is working, let it finish. If it is starting or has only just "
    "exited, run the command again shortly. If it is not wanted, quit it.",
    _GIVE_UP,
)
PROCESSES_UNKNOWN = _rule(
    "PP510 processes-unknown",
    "A close can kill the pane's whole session, and only the process table shows that session.",
    "Run paneproof on the machine, in the container and as the user that run the pane.",
)
SHELL_REPLACED = _rule(
    "PP511 shell-replaced",
    "After a restart, or in another session, the same pane id names another terminal.",
    "Check that this is the right Herdr session. If it is, the worker's pane is gone and this is "
    "another: leave it open. Whether the worker did any work is unknown.",
    _DISMISS,
)
SHELL_TOO_YOUNG = _rule(
    "PP512 shell-too-young",
    "A shell that started after the snapshot was saved has only inherited the process id.",
    _BY_HAND,
    _GIVE_UP,
)
FOREGROUND_BUSY = _rule(
    "PP513 foreground-busy",
    "A program in the foreground is work.",
    "Let it finish or quit it, and run the command again.",
)
NOT_A_SHELL = _rule(
    "PP514 not-a-shell",
    "`exec` keeps the shell's process id, and a shell that runs a script is not idle.",
    _BY_HAND,
    _GIVE_UP,
)
BACKGROUND_PROCESS = _rule(
    "PP515 background-process",
    "No multiplexer lists background, stopped and nohup jobs, yet a close can kill them.",
    "Let the process finish, or end it if it is yours to end. Then run the command again.",
)
SHELL_BUSY = _rule(
    "PP516 shell-busy",
    "A `read`, or a loop of builtins, shows in no list of processes.",
    "Let the shell come back to its prompt, and run the command again.",
)
TERMINAL_UNKNOWN = _rule(
    "PP517 terminal-unknown",
    "Only the terminal's mode shows whether a shell or an agent is waiting for keys.",
    "Run paneproof on the machine, in the container and as the user that run the pane.",
)
SCREEN_UNREADABLE = _rule(
    "PP520 screen-unreadable",
    "A screen that cannot be read may hold anything, and an empty read may be a failed one.",
    "Run the command again. If the screen is blank, press Enter in the pane first.",
)
SCREEN_CHANGED = _rule(
    "PP521 screen-changed",
    "A key that was read, or a screen that differs, shows that someone has used the pane.",
    "Look at the pane, keep what matters, and erase what is typed. In zsh, Enter at an empty "
    "prompt brings back a line that was stashed. Once a key has been read in the pane, no "
    "recovery can close it.",
    _GIVE_UP,
)
PANE_STILL_THERE = _rule(
    "PP530 pane-still-there",
    "A dispatch may be given up only when nothing of it can still be running.",
    _BY_HAND,
    _GIVE_UP,
)

_PROBE_BY_HAND = (
    "Look at the pane, keep what matters, and exit the agent and its shell. "
    "Then `paneproof resolve-probe` lifts the gate."
)
PROBE_UNKNOWN = _rule(
    "PP601 probe-unknown",
    "Only a probe that `measure` recorded gives the right to close a pane.",
    "Check --state and the name. `paneproof status` lists the retained probes.",
)
CONFIG_MOVED = _rule(
    "PP602 config-moved",
    "The config says what an empty composer looks like, so it must be the one used at launch.",
    "Pass the original path with --config.",
)
CONFIG_CHANGED = _rule(
    "PP603 config-changed",
    "An edit to the worker kind could make a draft look like an empty composer.",
    "Undo the edit to this worker kind, resolve the probe, and then make the edit again.",
)
PROBE_EXITED = _rule(
    "PP604 probe-exited",
    "The agent is gone and its pane is not. Whoever ended it may be using the shell.",
    _PROBE_BY_HAND,
    error="herdr_error",
)
AGENT_REPLACED = _rule(
    "PP605 agent-replaced",
    "Anyone can take a released name, and anyone can start an agent in a pane.",
    _PROBE_BY_HAND,
    error="herdr_error",
)
PROCESS_REPLACED = _rule(
    "PP606 process-replaced",
    "Only the process that we started, on the tier that we chose, is disposable.",
    _PROBE_BY_HAND,
    error="herdr_error",
)
SESSION_CHANGED = _rule(
    "PP607 session-changed",
    "Another native session is another conversation.",
    _PROBE_BY_HAND,
    error="herdr_error",
)
AGENT_BUSY = _rule(
    "PP608 agent-busy",
    "An agent that is working or blocked may be in the middle of a turn.",
    "Look at the pane. When the agent is idle, run the command again.",
    error="herdr_error",
)
STILL_STARTING = _rule(
    "PP610 still-starting",
    "A starting agent looks idle, yet it queues input and may open a dialog at any moment.",
    "Wait until the agent has started, and run the command again.",
)
DIALOG_OPEN = _rule(
    "PP611 dialog-open",
    "A dialog asks for a decision, such as trust, that is not paneproof's to make.",
    "Answer the dialog in the pane, and run the command again.",
)
COMPOSER_HIDDEN = _rule(
    "PP612 composer-hidden",
    "A composer that cannot be seen may hold a draft.",
    "Close whatever covers the composer, and run the command again.",
)
COMPOSER_OCCUPIED = _rule(
    "PP613 composer-occupied",
    "A draft is someone's work.",
    "Keep the draft if it matters, clear the composer, and run the command again. "
    "In Claude Code, Ctrl+S brings back a stashed draft.",
)
PROBE_USED = _rule(
    "PP614 probe-used",
    "An idle agent with an empty composer can still hold a conversation.",
    _PROBE_BY_HAND,
    error="herdr_error",
)
LAUNCH_UNPROVED = _rule(
    "PP620 launch-unproved",
    "A pane that got no input from us may be closed only while it shows nothing but the launch.",
    "Look at the pane, and exit its shell. Then `paneproof status` says what is left.",
    error="herdr_error",
)

ARCHIVE_MISSING = _rule(
    "PP701 archive-missing",
    "The archive holds the pane's scrollback and all that the close rested on.",
    "Restore the folder <state>.paneproof from a backup.",
    error="state_error",
)
ARCHIVE_ALTERED = _rule(
    "PP702 archive-altered",
    "An archive is written once, and its receipt has its digest.",
    _RESTORE,
    error="state_error",
)
RECEIPT_ALTERED = _rule(
    "PP703 receipt-altered",
    "A receipt must still say what was proved and done.",
    _RESTORE,
    error="state_error",
)

NO_SUCH_PANE = _rule(
    "PP801 no-such-pane",
    "The id may be mistyped or of another server, or it may have gone to a new pane.",
    "`paneproof check` lists the panes, with their ids.",
)
PINNED = _rule(
    "PP802 pinned",
    "Someone has said that this pane must stay.",
    "If it need not any more, run `paneproof unpin` on it.",
)
CLAIMED = _rule(
    "PP803 claimed",
    "A worker or a probe that looks idle is still its dispatcher's.",
    "`paneproof status` says what it waits for, and gives the next command.",
)
CLAIMS_UNREADABLE = _rule(
    "PP804 claims-unreadable",
    "A state that cannot be read may claim any of Herdr's panes.",
    "Mend the file, or restore it from a backup. `paneproof lint` says what is wrong with it.",
    error="state_error",
)
COMMAND_WAITS = _rule(
    "PP805 command-waits",
    "The shell has a command left to run, such as the rest of the line that started an agent.",
    "Exit the agent or the nested shell yourself, and let the rest run.",
)
DRAFT_SHOWN = _rule(
    "PP806 draft-shown",
    "An agent that exits prints what it never sent, and that may be the only copy.",
    f"Copy the draft if it matters, and {CLEAR_THE_PANE}",
)
SELECTING = _rule(
    "PP807 selecting",
    "Someone is in the middle of copying from this pane.",
    "Leave copy mode, and run the command again.",
)
SCROLLBACK_TOO_LONG = _rule(
    "PP808 scrollback-too-long",
    "An archive holds the whole scrollback, and tmux answers nobody while it gives that out.",
    f"Keep what matters, and {CLEAR_THE_PANE}",
)
TOOL_UNACCOUNTED = _rule(
    "PP809 tool-unaccounted",
    "A built-in tool that we do not know may have left work behind that shows nowhere.",
    "Upgrade paneproof, or exit the agent yourself.",
)
RECORDS_UNREADABLE = _rule(
    "PP810 records-unreadable",
    "Only an agent's own records show an open turn, a schedule, and what can be resumed.",
    "If the agent has just started, try again. Otherwise exit it yourself.",
)
TURN_OPEN = _rule(
    "PP811 turn-open",
    "An agent can think for minutes and show nothing new.",
    "Let the turn finish, and run the command again.",
)
BACKGROUND_WORK = _rule(
    "PP812 background-work",
    "A background command or a subagent runs on after its turn has ended.",
    "Let it finish or stop it in the agent, and run the command again.",
)
PROMPT_SCHEDULED = _rule(
    "PP813 prompt-scheduled",
    "A scheduled prompt shows nowhere on the screen, and it fires only while its agent lives.",
    "Let it fire or ask the agent to delete it, and run the command again.",
)
GOAL_SET = _rule(
    "PP814 goal-set",
    "An agent with a goal starts new turns by itself.",
    "Let it reach the goal or clear the goal, and run the command again.",
)
TEAM_ALIVE = _rule(
    "PP815 team-alive",
    "An idle lead waits for its teammates, and an idle teammate for its lead.",
    "Let the team finish and shut down, and run the command again.",
)
REMOTE_CONTROL = _rule(
    "PP816 remote-control",
    "Someone may be using this agent from another device.",
    "Turn remote control off in the agent, and run the command again.",
)
CONVERSATION_MISSING = _rule(
    "PP817 conversation-missing",
    "A conversation that is not on disk lives only in the agent, and cannot be resumed.",
    "Copy what matters from the pane, and exit the agent yourself.",
)
RELEASE_TOO_OLD = _rule(
    "PP818 release-too-old",
    "An older release does not show every kind of work, so a missing sign proves nothing.",
    "Exit the agent yourself, and upgrade it.",
)
RELEASE_REWORDED = _rule(
    "PP819 release-reworded",
    "A notice that this release words differently could be on the screen, and go unseen.",
    "Upgrade paneproof, or exit the agent yourself.",
)
IN_VIEW = _rule(
    "PP820 in-view",
    "Someone may be reading a pane that is in view, or in copy mode.",
    "`paneproof sleep` and `close` take it all the same, if it holds no work.",
)
NOT_DUE = _rule(
    "PP821 not-due",
    "Whoever used a pane a short while ago may come back to it.",
    "Give `sweep` a shorter --idle, or name the pane to `paneproof sleep` or `close`.",
)
SCROLLBACK_CUT = _rule(
    "PP822 scrollback-cut",
    "Herdr gives only the last 1,000 rows, and a shell's output is kept nowhere else.",
    "If the older rows do not matter, name the pane to `paneproof close`.",
)
LAST_PANE = _rule(
    "PP823 last-pane",
    "A tmux server ends with its last pane, and takes its paste buffers and its jobs with it.",
    "`paneproof close` closes it all the same, if it holds no work.",
)
NO_AGENT = _rule(
    "PP830 no-agent",
    "Only an agent can sleep. A shell holds little memory, and its place is part of the desk.",
    "`paneproof close` closes a shell, and so does `paneproof sweep --close`.",
)
CANNOT_WAKE = _rule(
    "PP831 cannot-wake",
    "An agent sleeps only if it can come back as it was.",
    "Leave it awake, or exit it yourself.",
)
