"""What must be proved before the pane of a Codex that failed to start is closed.

The policies for probes, and for panes that never got their prompt, are in `checks/started.py`.
"""

from paneproof.core.policy import Policy
from paneproof.dispatch.checks import origin, prompt, recorded, screen
from paneproof.dispatch.checks.evidence import FailedStart
from paneproof.dispatch.checks.shared import IDLE_SHELL, OUR_PANE, no_agent_is_registered

FAILED_START = Policy(
    name="bootstrap",
    evidence=FailedStart,
    files=(
        recorded.worker_is_disposable,
        recorded.send_was_recorded,
        recorded.no_session_was_recorded,
        recorded.no_turn_started,
        recorded.dispatch_is_open,
        recorded.worker_has_no_history,
        recorded.no_report_was_recorded,
        recorded.no_report_exists,
        recorded.record_is_unchanged,
        recorded.worker_is_enrolled,
        recorded.no_work_was_observed,
        recorded.events_are_acknowledged,
        recorded.snapshot_is_unchanged,
        screen.snapshot_shows_failure,
        screen.snapshot_is_untouched,
        prompt.frozen_files_are_intact,
        prompt.draft_has_recorded_hash,
        prompt.metadata_is_the_tiers,
        prompt.ending_is_known,
        origin.origin_is_known,
    ),
    pane=(*OUR_PANE, *IDLE_SHELL),
    present=(
        recorded.caller_has_authority,
        no_agent_is_registered,
        origin.codex_is_dead,
        origin.shell_is_original,
        screen.no_key_was_read,
        screen.screen_is_the_snapshots,
        screen.prompt_is_empty,
    ),
    gone=(
        recorded.caller_has_authority,
        no_agent_is_registered,
        origin.codex_is_dead,
        origin.pane_is_gone,
    ),
    # These are skipped once the pane is gone. The foreman may have closed it without the first
    # two, and a retry may since have added an assignment or a report.
    lapsed=(
        screen.snapshot_is_untouched,
        prompt.ending_is_known,
        recorded.worker_has_no_history,
        recorded.no_report_exists,
    ),
)
