"""`restore`: brings a pane back to its place, and its agent back with the launch that it had.

The pane comes back in any case. Its agent starts only if it would be the same, and success means
that it has its conversation open. No prompt and no command is repeated.
"""

import os
import shlex
import shutil
import time
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import msgspec

from paneproof import agents
from paneproof.agents.launch import ArchivedLaunch, Hidden, Launch, Option
from paneproof.checks.pane import text_of
from paneproof.checks.processes import is_bare_shell
from paneproof.core.errors import MultiplexerError, PaneproofError
from paneproof.core.model import Json, Look, Root
from paneproof.core.text import quoted
from paneproof.executor.conversations import make_ready
from paneproof.executor.desk import Desk, StrPath
from paneproof.executor.handover import Handover
from paneproof.executor.launch import START_SECONDS, await_conversation
from paneproof.executor.new_pane import NewPane
from paneproof.host import writer
from paneproof.panes.closed import Ledger, Receipt, Successor, find, load_archive, readable
from paneproof.panes.judge import CLOSING, Judge
from paneproof.panes.receipts import RESTORED, Entry, beside, id_of, one_closer, read_entry
from paneproof.panes.result import PaneVerdict
from paneproof.panes.way_back import LaunchOfVersion2, Resume

_HOOK_SECONDS = 0.3  # for a server's hooks to act on a new pane
_VALUE = "\0"  # marks the place of a value that is never printed


class Restored(NamedTuple):
    """The pane that `restore` opened, and what it resumed there."""

    receipt: str
    pane_id: str  # empty if none was opened
    name: str
    folder: str
    agent: str | None = None  # the kind that was started, if any
    conversation: str | None = None  # None if it had none, or if the agent offers the choice
    candidates: tuple[str, ...] = ()  # the conversations to choose from, if there are several
    dropped_options: tuple[str, ...] = ()  # those that it lacks; then no agent was started
    notices: tuple[str, ...] = ()  # sentences that its user should read
    error: PaneproofError | None = None  # only from `restore_many`

    def as_json(self) -> Json:
        return self._asdict() | {"error": self.error and self.error.as_json()}


def restore(
    receipt: str | Receipt,
    context: Desk | None = None,
    *,
    arguments: Sequence[str] = (),
    folder: StrPath | None = None,
) -> Restored:
    """Bring back the pane of this receipt, on its own server unless the context names another.

    A word of its name, place, branch or subject will do for its id. `arguments` has the agent's
    options that were not archived, and `folder` takes the place of one that is gone.
    """
    [restored] = _restore([receipt], context, arguments, folder)
    if restored.error:
        raise restored.error
    return restored


def restore_many(
    receipts: Iterable[str | Receipt] | None = None, context: Desk | None = None
) -> list[Restored]:
    """Bring these back, or with None all that the last command closed and that are not back yet.

    One pane's failure does not stop the rest.
    """
    wanted = [receipts] if isinstance(receipts, str | Receipt) else receipts
    return _restore(wanted, context, (), None)


def _restore(
    wanted: Iterable[str | Receipt] | None,
    context: Desk | None,
    arguments: Sequence[str],
    folder: StrPath | None,
) -> list[Restored]:
    desk = Desk.for_one_job(context)
    with one_closer():  # It is held until the agents run, so that a second restore finds them.
        ledger = Ledger()
        if wanted is None:
            if not (last := ledger.last()):
                raise PaneproofError("usage_error", "No pane has been closed yet.")
            wanted = [each for each in last if each.state == "closed"]
        batch, returns, results = _Batch(desk, ledger), {}, {}
        for path in (paths := dict.fromkeys(map(find, wanted))):
            try:
                entry = read_entry(path, load_archive(path))
                returns[path] = _Return(batch, entry, arguments, folder)
            except PaneproofError as error:
                results[path] = Restored(id_of(path), "", "", "", error=error)
        # Each step is taken for all before the next, so that the shells and agents start together.
        for step in (_Return.prepare, _Return.open_pane, _Return.start, _Return.confirm):
            for each in sorted(returns.values(), key=_Return.order):
                try:
                    if not each.result.error:
                        step(each)
                except PaneproofError as error:
                    each.fail(error)
    return [results.get(path) or returns[path].result for path in paths]


class _Batch:
    """What the panes of one restore share."""

    def __init__(self, desk: Desk, ledger: Ledger) -> None:
        self.desk, self.ledger = desk, ledger
        self.taken: set[str] = set()  # the conversations that it resumes
        # For each closed pane's terminal, the terminal that it came back as.
        self.successors = {
            entry.way.place.terminal_id: successor.shell.terminal_id
            for entry in ledger.entries.values()
            if (successor := ledger.successor(entry))
        }


class _Return:
    """One pane on its way back."""

    def __init__(
        self, batch: _Batch, entry: Entry, arguments: Sequence[str], folder: StrPath | None
    ) -> None:
        self._batch, self._entry, self._arguments = batch, entry, arguments
        self._way = way = entry.way
        self._mux = batch.desk.multiplexer_at(way.multiplexer, way.server)
        # tmux 3.2 does not know the folder of a dead pane.
        self._folder = os.path.abspath(folder) if folder else way.folder or os.path.expanduser("~")
        self._has_moved = bool(folder)
        self._conversations = [each.id for each in entry.conversations]
        self.result = Restored(entry.id, "", way.name, readable(self._folder))

    def order(self) -> tuple[int, int]:
        """From the first place to the last, so that each index is right when it is given."""
        return self._way.place.session.index or 0, self._way.place.window.index or 0

    def fail(self, error: PaneproofError) -> None:
        said = {"pane_id": self.result.pane_id, "notices": self.result.notices}
        error.details |= {key: value for key, value in said.items() if value}
        self.result = self.result._replace(error=error)

    def _notice(self, *notices: str) -> None:
        self.result = self.result._replace(notices=(*self.result.notices, *notices))

    def prepare(self) -> None:
        """Refuse what can be refused before any pane is opened, and put the conversation back."""
        entry, ledger, resume = self._entry, self._batch.ledger, self._way.resume
        if sleeper := ledger.sleeper_of(entry):
            pane_id = sleeper.way.place.pane_id
            error = PaneproofError("usage_error", f"Its agent is asleep in pane {pane_id}.")
            error.finish_with(shlex.join(["paneproof", "wake", pane_id]))
            raise error
        if not os.path.isdir(self._folder):
            branch = f" It had the branch {quoted(self._way.branch)}." if self._way.branch else ""
            message = f"The folder {quoted(readable(self._folder), 400)} is gone.{branch}"
            raise PaneproofError("usage_error", f"{message} Make it, or give another in --folder.")
        if not resume:
            if self._arguments:
                raise PaneproofError("usage_error", "The pane held no agent to give arguments to.")
            return
        self._options = self._options_with_arguments(resume.launch)
        if (only := self._conversations[:1]) == self._conversations:
            if self._batch.taken.intersection(only):
                raise PaneproofError("usage_error", "Another of these has the same conversation.")
            self._batch.taken.update(only)
        self._notice(*make_ready(resume.launch, entry.conversations, entry.copies))
        if ledger.state(entry) == "open":
            raise PaneproofError("usage_error", "Its agent is open already.")

    def _options_with_arguments(self, launch: ArchivedLaunch) -> list[Option | Hidden]:
        resumer = agents.resumer(launch.kind)
        given = resumer.repeated(self._arguments)
        if len(given) < len(list(resumer.parse(self._arguments))):
            message = "After -- give only options: no prompt, and none that chooses a conversation."
            raise PaneproofError("usage_error", message)
        options, added = launch.options_with(given)
        if self._has_moved and (name := resumer.folder_option):
            options = [*(e for e in options if e.name != name), Option(name, (self._folder,))]
        if any(isinstance(each, Hidden) for each in options):
            return options  # An option given in place of a hidden one has another value.
        if added:
            names = ", ".join(each.name for each in added)
            self._notice(f"It was given {names}, which it did not have before.")
        return [*options, *added]

    def open_pane(self) -> None:
        """Unless its sleeper has left one, or an earlier restore opened one without the agent."""
        batch, place = self._batch, self._way.place
        earlier = batch.ledger.successor(self._entry)
        ids = (earlier or place).pane_id, (earlier.shell if earlier else place).terminal_id
        self._is_new = not (self._way.resume and self._is_an_idle_shell(*ids))
        if self._is_new:
            ids = self._mux.reopen(place, self._folder, batch.successors)
        self._pane, self._opened_at = NewPane(self._mux, *ids), time.monotonic()
        batch.successors[place.terminal_id] = self._terminal_id = ids[1]
        self._require_pane()
        self._record(Successor(self._pane.id, self._pane.find_shell()))
        self.result = self.result._replace(pane_id=self._pane.id)

    def _is_an_idle_shell(self, pane_id: str, terminal_id: str) -> bool:
        """A line is typed into a pane that we did not just open only if that could be closed."""
        judge = Judge(self._batch.desk, self._mux, None, CLOSING)
        [result], look = judge.check({pane_id: terminal_id}), judge.looks.get(pane_id)
        is_shell = isinstance(look, Look) and is_bare_shell(look)
        return is_shell and result.verdict is PaneVerdict.CLOSABLE

    def _require_pane(self) -> None:
        try:
            pane = self._mux.panes([self._pane.id]).get(self._pane.id)
        except MultiplexerError as error:
            if not error.down:
                raise
            pane = None
        if not pane or pane.dead or pane.terminal_id != self._terminal_id:
            self.result = self.result._replace(pane_id="")
            raise self._mux.fault(
                f"Pane {self._pane.id} closed as soon as it was opened. A hook or an option of the"
                " server's can do that, and so can a shell that exits as it starts."
            )

    def _record(self, successor: Successor) -> None:
        self._successor = successor
        writer.write(beside(self._entry.path, RESTORED), msgspec.json.encode(successor))

    def start(self) -> None:
        if not (resume := self._way.resume):
            return
        self._require_pane()
        self._pane.await_prompt(START_SECONDS)
        shell = self._pane.look().root_process
        with Handover() as handover:
            if not (self._is_new or self._is_an_idle_shell(self._pane.id, self._terminal_id)):
                raise self._mux.fault(f"Someone has begun to use pane {self._pane.id}. Try again.")
            handover.type_into(self._mux, self._pane.id, shell=shell.name if shell else "")
            launch = self._same_launch(resume, handover.accept())
            self._before = text_of(self._pane.look())
            handover.start(launch.command(self._conversations), launch.variables, launch.folder)

    def _same_launch(self, resume: Resume, in_pane: Mapping[str, str]) -> Launch:
        """The launch that the agent had. Raises, and names all that is amiss, if there is none."""
        was, steers = resume.launch, agents.resumer(resume.launch.kind).steers
        variables, changes = was.variables_from(in_pane, os.environ)
        program = shutil.which(was.program[0], path=variables.get("PATH"))
        lacking = [*dict.fromkeys(e.label for e in self._options if isinstance(e, Hidden))]
        steering = {name: how for name, how in changes.items() if steers(name)}
        reasons = [resume.obstacle] if resume.obstacle else []
        if not program:
            reasons.append(f"Its program {quoted(was.program[0], 400)} is gone.")
        if lacking:
            reasons.append(f"It needs {', '.join(lacking)} as before, given after --.")
        if steering:
            reasons.append(f"Variables that steer it are not as they were: {_listed(steering)}.")
        if reasons or not program:
            self.result = self.result._replace(dropped_options=tuple(lacking))
            message = f"Pane {self._pane.id} is open, but its agent was not started."
            details = {"options": lacking, "variables": steering}
            if program and not resume.obstacle:
                reasons.append("Put that right and restore it again, or start it there by hand.")
            error = PaneproofError("usage_error", " ".join([message, *reasons]), **details)
            error.finish_with(self._by_hand(resume, in_pane))
            raise error
        if changes:
            self._notice(f"Other variables are not as they were: {_listed(changes)}.")
        if isinstance(was, LaunchOfVersion2):
            self._notice(
                "This receipt is from before variables were kept, so the agent has the new pane's,"
                " and the program on its PATH. Check its provider and its account."
            )
        options = tuple(each for each in self._options if isinstance(each, Option))
        variables |= {"PWD": self._folder}
        return Launch(was.kind, (program, *was.program[1:]), options, variables, self._folder)

    def _by_hand(self, resume: Resume, in_pane: Mapping[str, str]) -> str:
        """The command for the new pane. With a gap in it, a shell fails before it starts."""
        was, resumer = resume.launch, agents.resumer(resume.launch.kind)
        variables, changes = was.variables_from(in_pane, {})
        steering = {name: how for name, how in changes.items() if resumer.steers(name)}
        unset = [name for name in in_pane if name not in variables or steering.get(name) == "added"]
        values = {name: _VALUE for name in steering if name not in unset} | was.variables
        settings = [word for name in unset for word in ("-u", name)]
        settings += [f"{name}={new}" for name, new in values.items() if new != in_pane.get(name)]
        options = [Option(e.name, (_VALUE,)) if isinstance(e, Hidden) else e for e in was.options]
        command = [*was.program, *resumer.arguments(options, self._conversations)]
        line = " ".join(map(_for_a_shell, ["env", *settings, *command] if settings else command))
        gap = "<AS IT WAS STARTED> " if resume.obstacle else ""
        return readable(f"cd {shlex.quote(self._folder)} && {gap}{line}")

    def confirm(self) -> None:
        if not (resume := self._way.resume):
            time.sleep(max(0.0, self._opened_at + _HOOK_SECONDS - time.monotonic()))
            self._require_pane()
            return
        kind, ids = resume.launch.kind, self._conversations
        try:
            look = await_conversation(self._mux, self._pane.id, kind, ids, self._before)
        except PaneproofError as error:
            error.message += f" See pane {self._pane.id}."
            raise
        if agent := look.agent_process:
            process = Root(agent.pid, agent.birth, look.pane.terminal_id)
            self._record(msgspec.structs.replace(self._successor, agent=process))
        only, several = (ids[0], ()) if len(ids) == 1 else (None, tuple(ids))
        self.result = self.result._replace(agent=kind, conversation=only, candidates=several)


def _listed(changes: Mapping[str, str]) -> str:
    return ", ".join(f"{readable(name)} is {how}" for name, how in changes.items())


def _for_a_shell(word: str) -> str:
    return word.replace(_VALUE, "<VALUE>") if _VALUE in word else shlex.quote(word)
