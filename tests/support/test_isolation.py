"""A test finds no server that it did not start, even when pytest runs inside one."""

import os
import shlex
import subprocess
import sys

from rig import StandInHerdr, Tmux, tmux_binary
from rig.server import required
from scene import run

OUTER = {"CLAUDE_CONFIG_DIR": "outer", "CODEX_HOME": "outer", "ANTHROPIC_API_KEY": "made-up"}


def test_no_server_is_in_reach(home):
    listed = subprocess.run(
        [required(tmux_binary(), "tmux"), "list-panes", "-a"], capture_output=True, text=True
    )
    assert (listed.returncode, os.environ["TMUX_TMPDIR"] in listed.stderr) == (1, True)
    assert run("init-config", "--kind", "codex").result
    assert f"cannot be reached at {home}" in run("measure").stdout
    assert {*OUTER, "TMUX", "TMUX_PANE"}.isdisjoint(os.environ)


def test_that_holds_for_a_pytest_inside_tmux_and_herdr(tmp_path):
    with (
        StandInHerdr(tmp_path / "herdr") as herdr,
        herdr.tap() as tap,
        Tmux(tmp_path / "tmux", env=OUTER | tap.environment) as tmux,
    ):
        chosen = f"{__file__}::{test_no_server_is_in_reach.__name__}"
        options = ["-q", "-p", "no:cacheprovider", f"--basetemp={tmp_path / 'inner'}"]
        pane = tmux.open(env={"PANEPROOF_TEST_TMUX": tmux.binary})
        pane.run(shlex.join([sys.executable, "-m", "pytest", *options, chosen]))
        assert ("1 passed" in pane.screen(), tap.calls) == (True, []), pane.screen()
