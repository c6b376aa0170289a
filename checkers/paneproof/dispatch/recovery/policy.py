"""What must be proved before the pane of a Codex that failed to start is closed."""

from paneproof.core.policy import Policy
from paneproof.dispatch.obligations import IDLE_SHELL, OUR_PANE, no_agent_is_registered
from paneproof.dispatch.recovery.case import Case
from paneproof.dispatch.recovery.checks import (
    dispatch,
    origin,
    pane,
    prompt,
    screen,
    snapshot,
    supervision,
)

FAILED_START = Policy(
    name="bootstrap",
    evidence=Case,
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
    pane=(*OUR_PANE, *IDLE_SHELL),
    present=(
        supervision.caller_has_authority,
        no_agent_is_registered,
        pane.codex_is_dead,
        pane.shell_is_original,
        screen.no_key_was_read,
        screen.screen_is_the_snapshots,
        screen.prompt_is_empty,
    ),
    gone=(
        supervision.caller_has_authority,
        no_agent_is_registered,
        pane.codex_is_dead,
        pane.pane_is_gone,
    ),
    # Not asked once the pane is gone. The foreman may have closed it without the first two, and
    # a retry may since have added an assignment or a report.
    lapsed=(
        snapshot.snapshot_is_untouched,
        prompt.ending_is_known,
        dispatch.worker_has_no_history,
        dispatch.no_report_exists,
    ),
)
