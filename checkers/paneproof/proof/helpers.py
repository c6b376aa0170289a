"""The data: idle processes that prompt themes keep. A process must match a whole entry."""

from typing import NamedTuple


class Helper(NamedTuple):
    what: str
    command: str | None  # a pattern for its command line; None: a fork of the pane's shell
    cwd: str | None = None
    child_of_shell: bool = False  # a job that someone started with `&` is one
    own_session: bool = False


HELPERS = (
    Helper("gitstatusd", r"(.*/)?gitstatusd(-[\w.-]+)? (.* )?-G v?\d\S*( .*)?", cwd="/"),
    Helper("the subshells of gitstatus and Powerlevel10k", None, cwd="/"),
    Helper("zsh-async's worker, on a terminal of its own", None, None, True, own_session=True),
)
