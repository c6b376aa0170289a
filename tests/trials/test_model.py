"""Any order of crashes, Herdr faults, replays and typing leaves both recoveries sound.

The model is two facts: whether the pane holds typed text, and whether a run has succeeded.
"""

import os
import tempfile
from contextlib import ExitStack, suppress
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

from paneproof import Context, PaneproofError, measure, reconcile_bootstrap, resolve_probe
from scene import SIDECARS, staged
from scene.crash import crashing

WHEN = st.sampled_from(["before", "after"])
GARBLED = [b"", b"{]\n", b'{"id": "", "error": {"code": "server_unavailable", "message": ""}}\n']


class Recovery(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.stack = ExitStack()
        root = Path(self.stack.enter_context(tempfile.TemporaryDirectory())).resolve()
        self.scene = self.stack.enter_context(staged(root))
        self.server = self.scene.server
        self.files = {"state": self.scene.state, "config": self.scene.config}
        self.pane = self.stage()
        self.typed, self.receipt = False, None

    def teardown(self):
        with self.stack:
            self.run()

    @property
    def is_open(self):
        return bool(self.scene.panes)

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

    @rule(number=st.integers(1, 16), when=WHEN)
    def crash_at_a_call(self, number, when):
        with crashing(f"{when} herdr {number}"):
            self.attempt()

    @rule(number=st.integers(1, 5), when=WHEN)
    def crash_at_a_write(self, number, when):
        with crashing(f"{when} write {number}"):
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
        self.pane.press("q" if self.typed else "backspace")
        self.pane.await_screen(lambda screen: (self.glyph + " q" in screen) == self.typed)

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
        return self.scene.fail_quickly().pane

    def recover(self, context):
        [result] = reconcile_bootstrap([self.scene.worker.record], context)
        if result.error:
            raise result.error
        self.scene.assert_finished()
        return result.receipt

    def rows(self):
        _, _, bootstrap = map(self.scene.document, SIDECARS)
        outcomes = bootstrap["outcomes"]
        assert outcomes or self.is_open
        return outcomes


class Probe(Recovery):
    glyph = "›"

    def stage(self):
        self.server.install("codex", dialog="trust")
        self.scene.configure()
        measure(Context(**self.files, socket=self.server.socket))
        self.scene.press_at_dialog(self.scene.probe, "enter")
        self.scene.probe.await_text("Ask Codex")
        return self.scene.probe

    def recover(self, context):
        return resolve_probe(self.scene.gate_row["agent"], context) | {"replayed": None}

    def rows(self):
        [row] = self.scene.gate_rows
        return [row]


@pytest.mark.parametrize("machine", [Bootstrap, Probe])
def test_the_recovery_follows_its_model(machine):
    examples = int(os.environ.get("PANEPROOF_TEST_EXAMPLES", 10))
    run_state_machine_as_test(
        machine, settings=settings(max_examples=examples, stateful_step_count=8)
    )
