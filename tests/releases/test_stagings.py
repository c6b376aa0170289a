"""Every agent's stagings, on the release that PANEPROOF_TEST_<KIND> names."""

import os
from importlib import import_module
from importlib.util import find_spec

import pytest

from paneproof import agents
from releases import Trial
from rig import Tmux


def each_staging():
    for kind in agents.KINDS:
        module = import_module(name) if find_spec(name := f"releases.{kind}") else None
        programs = os.environ.get(f"PANEPROOF_TEST_{kind.upper()}", "").split(os.pathsep)
        for staging in module.STAGINGS if module else ():
            for number, program in enumerate(programs):
                yield pytest.param(
                    staging,
                    {kind: os.path.abspath(program), **module.OPTIONS, **staging.options},
                    id=f"{kind}{number or ''}-{staging.__name__}",
                    marks=pytest.mark.skipif(not program, reason=f"{kind} is not installed"),
                )


class StrictTrial(Trial):
    def holds(self, kind, condition, otherwise=""):
        assert condition, f"{kind}: {otherwise}"
        super().holds(kind, condition)


@pytest.mark.real
@pytest.mark.parametrize(("staging", "options"), list(each_staging()))
def test_each_kind_of_work_is_seen(stage, staging, options):
    staging(trial := StrictTrial(stage(Tmux, **options)))
    assert (set(staging.kinds) - set(trial.found), trial.reasons) == (set(), set())
