"""The quick form of `benchmarks/race.py`."""

import shutil
import sys
from collections import Counter
from random import Random

import pytest

from rig import StandInHerdr
from trials import rival

pytestmark = pytest.mark.skipif(not shutil.which("zsh"), reason="zsh is not installed")

# Looks, waits long enough for any rival, looks again without checking, and closes.
RECKLESS = """
import time
from paneproof.mux.herdr_socket import HerdrSocket
call = HerdrSocket(None, None, None).call
pane = call("pane.list").panes[0].pane_id
for _ in range(8):
    call("pane.process_info", pane_id=pane), call("pane.read", pane_id=pane, source="visible")
    time.sleep(0.03)
call("pane.close", pane_id=pane)
"""


def verdicts(tmp_path, program, runs):
    with StandInHerdr(tmp_path / "herdr", **rival.SHELL) as server:
        results = rival.trials(server, tmp_path, [sys.executable, *program], runs, Random(1))
        return Counter(verdict for _, verdict in results)


def test_no_close_destroys_what_existed_before_the_last_look(tmp_path):
    counted = verdicts(tmp_path, ["-m", "paneproof"], 20)
    assert counted[rival.DESTROYED] == 0
    assert counted[rival.PRESERVED] > 0


def test_the_trial_catches_a_closer_that_does_not_check(tmp_path):
    assert verdicts(tmp_path, ["-c", RECKLESS], 4)[rival.DESTROYED] > 0
