"""The architecture page lists every file that a sweep of a Claude in tmux loads, and no other."""

import json
import re
import sys
from pathlib import Path

import pytest

import paneproof
from rig import DONE, Tmux
from rig.marks import AGENTS, needs_claude
from scene import run, spawn, summary
from scene.pages import ROOT

PACKAGE = Path(paneproof.__file__).parent
# It runs the command line, and then prints the files of all modules that were loaded.
TRACED = """
import atexit, sys
from paneproof.cli import main
files = lambda: [getattr(each, "__file__", None) or "" for each in list(sys.modules.values())]
atexit.register(lambda: print(*files(), sep="\\n", file=sys.stderr))
main()
"""


def listed():
    page = (ROOT / "docs/architecture.md").read_text()
    section = page.partition("## Auditing a sweep")[2].partition("\n## ")[0]
    names = set()
    for folder, files in re.findall(r"`([\w/]+/)?\{?([\w,]+)\}?\.py`", section):
        names |= {f"{folder}{name}.py" for name in files.split(",")}
    return names


def decides_nothing(name):
    """The command line only parses and prints, and most folders' `__init__.py` is one sentence."""
    return name.startswith("cli/") or len((PACKAGE / name).read_text().splitlines()) == 1


@pytest.mark.real
@needs_claude
@pytest.mark.skipif(sys.platform != "linux", reason="The page lists the files for Linux")
def test_the_list_for_an_auditor_is_true(stage):
    tmux = stage(Tmux, **AGENTS["claude"])
    tmux.may_type = True
    pane, _ = tmux.server.open(cwd=tmux.server.project), tmux.shell()
    pane.launch("claude")
    pane.ask("Round invoice totals half-up.")
    pane.await_text(DONE)
    tmux.server.wait_for(lambda: summary(json.loads(run("check").stdout)[0]) == ("closable",))
    done = spawn("sweep", "--idle", "0", "--yes", launcher=("-c", TRACED))
    assert done.result[0]["verdict"] == "asleep"
    paths = (Path(line) for line in done.stderr.splitlines())
    loaded = {str(path.relative_to(PACKAGE)) for path in paths if path.is_relative_to(PACKAGE)}
    in_the_pane = {"executor/sleeper.py", "executor/sleeper_main.py"}
    assert listed() == {name for name in loaded | in_the_pane if not decides_nothing(name)}
