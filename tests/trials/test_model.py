"""Any order of crashes, Herdr faults, replays and typing leaves both recoveries sound.

The model is two facts: whether the pane holds typed text, and whether a run has succeeded.
"""

import os
import tempfile
from contextlib import ExitStack, contextmanager, suppress
from itertools import count
from pathlib import Path
from unittest.mock import patch

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

from paneproof import Context, PaneproofError, measure, reconcile_bootstrap, resolve_probe, schema
from paneproof.herdr import Herdr
from paneproof.jobs.starters import STARTERS
from paneproof.sandbox import Sandbox, install_agent
from scene import SIDECARS, Scene, load, save
from trials.staging import fail_quickly

GARBLED = [b"", b"{]\n", b'{"id": "", "error": {"code": "server_unavailable", "message": ""}}\n']


class Crash(BaseException):
    """Nothing in the product handles this, so it stops where it stands."""


@contextmanager
def crashing(owner, name, number, after):
    function, numbers = getattr(owner, name), count(1)

    def fatal(*args, **kwargs):
        if next(numbers) != number:
            return function(*args, **kwargs)
        if after:
            function(*args, **kwargs)
        raise Crash

    with patch.object(owner, name, fatal), suppress(Crash):
        yield


class Recovery(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.stack = ExitStack()
        root = Path(self.stack.enter_context(tempfile.TemporaryDirectory())).resolve()
        self.server = self.stack.enter_context(Sandbox(root / "herdr"))
        self.scene = self.stack.enter_context(Scene(self.server, root))
        self.files = {"state": self.scene.state, "config": root / "config.json"}
        self.pane = self.stage()
        self.typed, self.receipt = False, None

    def teardown(self):
        with self.stack:
            self.run()

    @property
    def is_open(self):
        return bool(self.server.call("pane.list")["panes"])

    def attempt(self):
        with suppress(PaneproofError):
            receipt = self.recover(Context(**self.files, socket=self.scene.tap.socket))
            assert self.receipt in (None, receipt)
            self.receipt = receipt

    @rule()
    def run(self):
        replay, calls = self.receipt is not None, len(self.scene.tap.calls)
        self.attempt()
        assert (self.receipt is None) == self.typed
        assert not replay or len(self.scene.tap.calls) == calls

    @rule(number=st.integers(1, 16), after=st.booleans())
    def crash_at_a_call(self, number, after):
        with crashing(Herdr, "call", number, after):
            self.attempt()

    @rule(number=st.integers(1, 5), after=st.booleans())
    def crash_at_a_write(self, number, after):
        with crashing(os, "replace", number, after):
            self.attempt()

    @rule(
        number=st.integers(1, 16),
        hook=st.sampled_from(["before", "after"]),
        reply=st.sampled_from(GARBLED),
    )
    def herdr_fails(self, number, hook, reply):
        numbers = count(1)
        with patch.object(
            self.scene.tap, hook, lambda *_: reply if next(numbers) == number else None
        ):
            self.attempt()

    @precondition(lambda self: self.is_open)
    @rule()
    def someone_types_or_erases(self):
        self.typed = not self.typed
        self.server.call(
            "pane.send_keys", pane_id=self.pane, keys=["q" if self.typed else "backspace"]
        )
        self.server.wait_for(
            lambda: (self.glyph + " q" in self.server.screen(self.pane)) == self.typed
        )

    @invariant()
    def work_is_never_destroyed(self):
        assert self.is_open or not self.typed

    @invariant()
    def a_closure_is_recorded_only_when_the_pane_is_gone(self):
        closures = [row["closure"] for row in self.rows()]
        assert len(closures) <= 1
        assert not (any(closures) and self.is_open)
        assert any(closures) or self.receipt is None


class Bootstrap(Recovery):
    glyph = "$"

    def stage(self):
        return fail_quickly(self.scene).id

    def recover(self, context):
        [result] = reconcile_bootstrap([self.scene.worker.record], context)
        if result.error:
            raise result.error
        self.scene.assert_finished()
        return result.receipt

    def rows(self):
        assert all(schema.is_valid(kind, load(getattr(self.scene, kind))) for kind in SIDECARS)
        outcomes = load(self.scene.bootstrap)["outcomes"]
        assert outcomes or self.is_open
        return outcomes


class Probe(Recovery):
    glyph = "›"

    def stage(self):
        install_agent(self.server.bin, "codex", dialog="trust")
        save(self.files["config"], {"schema_version": 7, "worker_kinds": [STARTERS["codex"]]})
        measure(Context(**self.files, socket=self.server.socket))
        [row] = self.rows()
        self.server.call("pane.send_keys", pane_id=row["pane_id"], keys=["enter"])
        self.server.wait_for(lambda: "Ask Codex" in self.server.screen(row["pane_id"]))
        return row["pane_id"]

    def recover(self, context):
        return resolve_probe(self.rows()[0]["agent"], context) | {"replayed": None}

    def rows(self):
        gate = load(Path(f"{self.scene.state}.probes.json"))
        assert schema.is_valid("probes", gate)
        assert len(gate["records"]) == 1
        return gate["records"]


@pytest.mark.parametrize("machine", [Bootstrap, Probe])
def test_the_recovery_follows_its_model(machine):
    examples = int(os.environ.get("PANEPROOF_TEST_EXAMPLES", 10))
    run_state_machine_as_test(
        machine, settings=settings(max_examples=examples, stateful_step_count=8)
    )
