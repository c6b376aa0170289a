"""What a command line says of its process, and what a typed line leaves to run."""

import pytest

from paneproof.agents.commands import read_command
from paneproof.core.model import Role
from paneproof.screen.escapes import content_of


@pytest.mark.parametrize(
    ("argv", "role"),
    [
        (["bash", "-lc", "cd app && claude; exec $SHELL"], Role.LAUNCHER),
        (["bash", "--rcfile", "rc", "-c", "claude"], Role.LAUNCHER),
        (["bash", "deploy.sh", "-c", "prod"], Role.OTHER),
        (["bash", "-c", "source deploy.sh && claude"], Role.OTHER),
        (["bash", "-c", "eval deploy; exec bash"], Role.OTHER),
        (["bash", "-c", "claude | tee log"], Role.OTHER),
        (["bash", "-c", "claude $(next-task)"], Role.OTHER),
        (["bash", "-c", "claude 'open"], Role.OTHER),
        (["python3", "/usr/bin/xonsh"], Role.SHELL),
        (["vim", "xonsh"], Role.OTHER),
    ],
    ids=str,
)
def test_a_role(argv, role):
    assert read_command(argv).role is role


def test_only_the_numbers_in_the_last_rows_may_change_without_a_new_archive():
    screen = "balance {}\none\ntwo\nthree\n{} $ ".format
    assert content_of(screen(100, "9:41")) == content_of(screen(100, "9:42"))
    assert content_of(screen(100, "9:41")) != content_of(screen(7, "9:41"))
