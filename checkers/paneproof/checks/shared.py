"""The lists of obligations that several policies have in common."""

from paneproof.checks import pane, processes, shell

# For every pane that we or the foreman made: its shell is alive, its id is its own, and its close
# ends nothing else.
OUR_PANE = (
    pane.pane_id_is_canonical,
    pane.pane_is_not_the_callers,
    pane.pane_is_not_a_groups_last,
    processes.processes_are_known,
    processes.root_is_a_shell,
    pane.screen_is_readable,
)
IDLE_SHELL = (
    processes.shell_is_alone_in_foreground,
    processes.session_is_empty,
    shell.shell_is_waiting,
)
