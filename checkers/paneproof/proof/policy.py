"""What each job must prove before a pane is closed, and the value that shows that it did.

The lists below are the whole policy. Every checker runs, so a refusal names all that is wrong.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

from paneproof.proof import (
    dispatch,
    launch,
    live,
    origin,
    pane,
    probe,
    processes,
    prompt,
    snapshot,
    supervision,
)
from paneproof.proof.evidence import Look, Vacancy
from paneproof.proof.verdict import Checker, Proof, Verdict

Checkers = tuple[Checker[...], ...]


class Policy(NamedTuple):
    """Checkers, grouped by the evidence that they take."""

    job: str
    files: Checkers  # (case)
    pane: Checkers  # (look)
    present: Checkers  # (look, case)
    gone: Checkers  # (vacancy, case): there is nothing to close, only a closure to record
    lapsed: Checkers = ()  # those of `files` that no longer matter once the pane is gone

    def check_files(self, case: Any) -> list[Verdict]:
        return [checker(case) for checker in self.files]

    def check(self, case: Any, look: Look | Vacancy) -> list[Verdict]:
        files, pane, both = self._groups(look)
        verdicts = [checker(case) for checker in files] + [checker(look) for checker in pane]
        return verdicts + [checker(look, case) for checker in both]

    def obligations(self, look: Look | Vacancy) -> Checkers:
        return sum(self._groups(look), ())

    def _groups(self, look: Look | Vacancy) -> tuple[Checkers, Checkers, Checkers]:
        if isinstance(look, Look):
            return self.files, self.pane, self.present
        return tuple(each for each in self.files if each not in self.lapsed), (), self.gone


ANY_PANE = (
    pane.pane_id_is_canonical,
    pane.pane_is_not_the_callers,
    pane.pane_is_not_a_groups_last,
    processes.processes_are_known,
    processes.root_is_a_shell,
    pane.screen_is_readable,
)
IDLE_SHELL = (processes.shell_is_alone_in_foreground, processes.session_is_empty)

BOOTSTRAP = Policy(
    job="bootstrap",
    files=(
        dispatch.worker_is_disposable,
        dispatch.send_was_recorded,
        dispatch.no_session_was_recorded,
        dispatch.no_turn_started,
        dispatch.dispatch_is_open,
        dispatch.worker_has_no_history,
        dispatch.no_report_was_recorded,
        dispatch.no_report_exists,
        dispatch.record_is_unchanged,
        supervision.worker_is_enrolled,
        supervision.no_work_was_observed,
        supervision.events_are_acknowledged,
        dispatch.snapshot_is_unchanged,
        snapshot.snapshot_shows_failure,
        snapshot.snapshot_is_untouched,
        prompt.frozen_files_are_intact,
        prompt.draft_has_recorded_hash,
        prompt.metadata_is_the_tiers,
        prompt.ending_is_known,
        origin.origin_is_known,
    ),
    pane=(*ANY_PANE, *IDLE_SHELL),
    present=(
        supervision.caller_has_authority,
        pane.no_agent_is_registered,
        live.codex_is_dead,
        live.shell_is_original,
        live.screen_is_the_snapshots,
    ),
    gone=(
        supervision.caller_has_authority,
        pane.no_agent_is_registered,
        live.codex_is_dead,
        live.pane_is_gone,
    ),
    # The foreman closes without the first two, and a retry may undo the others.
    lapsed=(
        snapshot.snapshot_is_untouched,
        prompt.ending_is_known,
        dispatch.worker_has_no_history,
        dispatch.no_report_exists,
    ),
)

# What must hold before any input goes to an agent. It closes nothing by itself.
BINDING = (probe.agent_is_the_probe, probe.process_is_the_probes, probe.session_is_the_probes)
PROBE = Policy(
    job="probe",
    files=(probe.config_is_original,),
    pane=ANY_PANE,
    present=(
        *BINDING,
        probe.agent_is_at_rest,
        probe.session_holds_only_the_agent,
        probe.nobody_worked_here,
        probe.composer_is_empty,
    ),
    gone=(pane.no_agent_is_registered, probe.probe_is_gone),
)

LAUNCH = Policy(
    job="launch",
    files=(),
    pane=(*ANY_PANE, *IDLE_SHELL),
    present=(launch.no_agent_runs, launch.shell_is_ours, launch.screen_shows_only_the_launch),
    gone=(pane.no_agent_is_registered, launch.launch_is_gone),
)
POLICIES = {policy.job: policy for policy in (BOOTSTRAP, PROBE, LAUNCH)}


class Clearance:
    """Leave to close one pane. It builds only from every proof of its job, all of one subject."""

    __slots__ = ("job", "look", "proofs")

    def __init__(self, job: str, look: Look | Vacancy, proofs: Sequence[Proof]) -> None:
        needed = [checker.name for checker in POLICIES[job].obligations(look)]
        given = [proof.obligation for proof in proofs if proof.subject == look.subject]
        if given != needed or len(given) != len(proofs):
            raise ValueError(f"not the complete proofs of {job} for {look.subject}")
        self.job, self.look, self.proofs = job, look, tuple(proofs)
