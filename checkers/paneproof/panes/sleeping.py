"""The goal of a sleep, and `wake`."""

import os
import time
from collections.abc import Sequence

from msgspec.structs import asdict

from paneproof import agents
from paneproof.checks.agent import kind_in
from paneproof.checks.occupant import agent_in, chain, sleeper_in
from paneproof.core import rules
from paneproof.core.errors import PaneproofError, Refused
from paneproof.core.model import Look, Observation, Role, Subject, Unknown
from paneproof.core.verdict import Refusal
from paneproof.executor import sleepers, waking
from paneproof.executor.launch import START_SECONDS, NotResumed, confinement, read_launch, state_of
from paneproof.executor.new_pane import polls
from paneproof.executor.observer import look_at
from paneproof.executor.sleep_act import Sleep
from paneproof.mux.base import Multiplexer
from paneproof.panes.judge import Goal
from paneproof.panes.policy import PaneEvidence
from paneproof.panes.result import PaneResult, PaneVerdict
from paneproof.panes.sleep import SLEEP, LaunchFacts, SleepEvidence

_PIPES = ("/dev/fd/", "/proc/self/fd/")  # These end with the agent.
_PAUSE = 0.05


def _with_launch(evidence: PaneEvidence, look: Observation) -> SleepEvidence:
    if not (isinstance(look, Look) and agent_in(look)):
        return SleepEvidence(**asdict(evidence))
    return SleepEvidence(**asdict(evidence), launch=_launch_facts(look))


def _launch_facts(look: Look) -> LaunchFacts | Unknown:
    if isinstance(launch := read_launch(look), Unknown):
        return launch
    if isinstance(confined := confinement(look), Unknown):
        return confined
    known = agents.resumer(launch.kind).known
    paths = [("its folder", launch.folder), *(("its program", word) for word in launch.program)]
    paths += [
        (f"the path after {option.name}", value)
        for option in launch.options
        for value in option.values
        # Any other value could be a prompt that only looks like a path.
        if value.startswith(_PIPES)
        or (option.name in known and known[option.name].is_clear([value]))
    ]
    gone = [words for words, path in paths if _is_gone(path, launch.folder)]
    return LaunchFacts(len(launch.unknown_options), confined, tuple(dict.fromkeys(gone)))


def _is_gone(word: str, folder: str) -> bool:
    if not word.startswith(("/", "./", "../")):
        return False
    return word.startswith(_PIPES) or not os.path.exists(os.path.join(folder, word))


SLEEPING = Goal("sleep", SLEEP, Sleep(), PaneVerdict.ASLEEP, _with_launch)


def wake(mux: Multiplexer, pane_ids: Sequence[str]) -> list[PaneResult]:
    """An agent that is awake already is left as it is."""
    results = []
    for pane_id in pane_ids:
        result = PaneResult(pane_id, mux.name, action="wake")
        try:
            result = result.seen(look := look_at(mux, Subject("", pane_id), in_full=True))
            notices = _wake(mux, look)
            result = result._replace(verdict=PaneVerdict.AWAKE, receipt=None, notices=notices)
        except PaneproofError as error:
            result = result.ended(error, PaneVerdict.AWAKE)
        results.append(result)
    return results


def _wake(mux: Multiplexer, look: Observation) -> tuple[str, ...]:
    """If another wake is under way, such as one that a key began, it waits for the end of that."""
    for _ in polls(2 * START_SECONDS, 0):
        if not isinstance(look, Look):
            message = f"The {mux.name} server has no pane {look.subject.pane_id}."
            raise Refused([Refusal(rules.NO_SUCH_PANE, message)])
        sleeper = next((each for each in chain(look) if each.command.role is Role.SLEEPER), None)
        if sleeper and (sleeper_in(look) or sleepers.is_listening(sleeper)):
            if (notices := waking.wake(mux, look, sleeper)) is not None:
                return tuple(notices)
        elif not (kind := kind_in(look)):
            raise Refused([Refusal(rules.NO_AGENT, "It holds no agent.")])
        elif sleeper and state_of(look, kind, ()) == "dialog":
            raise NotResumed(mux.fault.CODE, "Its agent waits at a dialog.")
        else:
            return ()
        time.sleep(_PAUSE)
        look = look_at(mux, look.subject)
    raise NotResumed(mux.fault.CODE, "Another wake of it has not ended.")
