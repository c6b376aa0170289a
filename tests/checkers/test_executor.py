"""There is one way to a close, and no caller can take a shorter one."""

import ast
import json
import re
from pathlib import Path
from types import SimpleNamespace

import pytest
from msgspec.structs import replace

import paneproof
from paneproof import HerdrError, PaneproofError, Refused
from paneproof.core.model import Subject, Terms
from paneproof.core.policy import VERSION, Clearance
from paneproof.core.verdict import Checker
from paneproof.executor import acts
from paneproof.executor import protocol as executor
from paneproof.executor.archive import Shelf
from paneproof.executor.protocol import Request
from paneproof.host import processes
from paneproof.mux.base import CloseResult
from recorded import Recorded

PANE = "w2:p1"


class World(Recorded):
    """A recorded pane, with a clock that only sleeping moves."""

    def __init__(self, evidence, folder, monkeypatch, name="bootstrap/valid"):
        fixture, case, self.look = evidence(name)
        super().__init__([self.look], monkeypatch)
        self.request = Request(
            fixture.policy, case.subject, Terms(True, None, None), lambda _: case
        )
        self.folder, self.now = folder, 100.0
        clock = SimpleNamespace(monotonic=lambda: self.now, sleep=self.sleep)
        for module in (executor, acts):
            monkeypatch.setattr(module, "time", clock)

    def sleep(self, seconds):
        self.now += seconds

    def run(self, then=None):
        """Close the pane. `then` is how it looks once it has been archived."""
        shelf = Shelf(str(self.folder), "2027-01-02T09:30:00+00:00")

        def between(_):
            self.looks[PANE] = then or self.looks[PANE]

        progress = executor.run(self, acts.CLOSE, [self.request], shelf, between)[self.request]
        progress.cleared()
        return progress

    @property
    def archives(self):
        return {path.name: json.loads(path.read_text()) for path in self.folder.glob("*.json")}


@pytest.fixture
def make_world(evidence, tmp_path, monkeypatch):
    return lambda *name: World(evidence, tmp_path / "shelf", monkeypatch, *name)


@pytest.fixture
def world(make_world):
    return make_world()


def test_only_the_executor_closes_and_only_through_an_adapter():
    root, commands, calls = Path(paneproof.__file__).parent, set(), set()
    for path in root.rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text())):
            text = str(node.value) if isinstance(node, ast.Constant) else ""
            if text.endswith(".close") or "kill-" in text:
                commands.add(path.parent.name)
            if isinstance(node, ast.Attribute) and node.attr == "close":
                calls.add((path.name, ast.unparse(node.value)))
    others = {
        call
        for call in calls
        if not re.match(r"(os|executor|protocol|api|probe|self._opened|self._listener)$", call[1])
    }
    assert (commands, others) == ({"mux"}, {("acts.py", "mux"), ("close_act.py", "mux")})


def test_it_proves_archives_proves_again_glances_closes_and_confirms(world):
    progress = world.run()
    assert world.calls == ["look", "look", "screen", "close", "panes"]
    [(name, archive)] = world.archives.items()
    assert (progress.acted, progress.archives[0].name) == (True, name)
    assert (archive["schema_version"], archive["job"]) == (3, "bootstrap")
    assert archive["policy_version"] == VERSION


def test_the_first_proof_does_not_serve_for_a_later_look(world, evidence):
    with pytest.raises(Refused, match="also holds sleep"):
        world.run(then=evidence("pane/background-job")[2])
    assert "close" not in world.calls


def test_the_evidence_is_read_again_for_the_second_proof(world, evidence):
    cases = [evidence(name)[1] for name in ("bootstrap/report-on-disk", "bootstrap/valid")]
    world.request = replace(world.request, evidence=lambda _: cases.pop())
    with pytest.raises(Refused, match="There is a report"):
        world.run()
    assert "close" not in world.calls


@pytest.mark.parametrize("name", ["bootstrap/valid", "probe/valid", "launch/valid", "pane/gone"])
def test_a_clearance_comes_only_from_running_its_policy(evidence, name):
    fixture, case, look = evidence(name)
    whole = Clearance(fixture.policy, case, look)
    expected = [each.obligation for each in fixture.policy.later_than(0, case, look)]
    assert [proof.obligation for proof in whole.proofs] == expected
    with pytest.raises(TypeError):
        Clearance(fixture.policy, case, look, whole.proofs)
    with pytest.raises(AttributeError, match="cannot be changed"):
        whole.look = evidence("pane/background-job")[2]
    with pytest.raises(ValueError, match="different panes"):
        Clearance(fixture.policy, case, replace(look, subject=Subject("another", PANE)))


@pytest.mark.parametrize("answer", [{}, {"pid": 1}, True, None])
def test_only_a_checkers_own_word_counts_as_a_proof(evidence, answer):
    fixture, case, look = evidence("launch/valid")
    policy = replace(fixture.policy, files=(Checker("Anything", lambda _: answer),))
    with pytest.raises(PaneproofError, match="Not every obligation"):
        Clearance(policy, case, look)


def test_a_policy_with_no_obligation_clears_nothing(evidence):
    fixture, case, look = evidence("launch/valid")
    with pytest.raises(PaneproofError, match="Not every obligation"):
        Clearance(replace(fixture.policy, pane=(), present=()), case, look)


def test_no_pane_closes_without_an_archive(world):
    world.folder.write_text("A file is in the folder's place.")
    with pytest.raises(PaneproofError, match="cannot be written"):
        world.run()
    assert world.calls == ["look"]


def test_no_pane_closes_if_the_bookkeeping_fails(world):
    def fail(_):
        raise PaneproofError("state_error", "The disk is full.")

    report = executor.run(world, acts.CLOSE, [world.request], Shelf(str(world.folder), "now"), fail)
    assert (report[world.request].error.message, world.calls) == ("The disk is full.", ["look"])


def test_a_screen_that_changed_after_its_archive_is_archived_again(make_world):
    world = make_world("probe/valid")
    screen = replace(world.look.screen, text=f"A late greeting.\r\n{world.look.screen.text}")
    progress = world.run(then=replace(world.look, screen=screen))
    first, last = (
        world.archives[each.name]["look"]["screen"]["text"] for each in progress.archives
    )
    assert (first, last) == (world.look.screen.text, screen.text)
    assert world.calls[-5:] == ["look", "look", "screen", "close", "panes"]


def test_a_probe_must_hold_still_for_two_looks_before_it_is_archived(make_world):
    world = make_world("probe/valid")
    executor.prove(world, world.request)
    assert (world.calls, world.now) == (["look", "look"], 100.1)


def test_a_patient_request_looks_until_its_refusal_has_passed_or_its_time_is_up(
    make_world, evidence
):
    world = make_world("pane/background-job")
    patient = replace(world.request, retry_seconds=lambda look, refusals: 1.0)
    with pytest.raises(Refused):
        executor.prove(world, patient)
    assert world.now == pytest.approx(101, abs=0.1)
    executor.time.sleep = lambda _: world.looks.update({PANE: evidence("bootstrap/valid")[2]})
    assert executor.prove(world, patient).look.processes == world.looks[PANE].processes


def test_a_pane_that_went_just_before_the_close_was_not_closed_by_us(world, evidence):
    def too_late(seen):
        world.looks[PANE] = evidence("pane/gone")[2]
        return [CloseResult.GONE]

    world.close = too_late
    assert world.run().acted is False


def test_a_pane_that_is_gone_gets_no_call(make_world):
    world = make_world("pane/gone")
    assert (world.run().acted, world.calls) == (False, ["look", "look"])


def test_a_pane_that_appears_after_a_proof_of_absence_is_not_closed(make_world, evidence):
    world = make_world("launch/gone")
    with pytest.raises(HerdrError, match="replaced"):
        world.run(then=evidence("launch/valid")[2])
    assert world.calls == ["look", "look"]


def test_another_terminal_is_not_closed(world):
    with pytest.raises(HerdrError, match="replaced"):
        world.run(then=replace(world.look, pane=replace(world.look.pane, terminal_id="another")))
    assert world.calls == ["look", "look"]


def test_each_change_of_the_screen_is_proved_afresh(world):
    glances = [{PANE: world.look.screen}] + [{}] * (executor.ATTEMPTS - 1)
    world.screens = lambda ids: glances.pop()
    assert world.run().acted
    assert (world.calls.count("look"), world.calls.count("close")) == (1 + executor.ATTEMPTS, 1)


@pytest.mark.parametrize("what", ["screen", "processes", "the server's condition"])
def test_a_pane_that_keeps_changing_is_not_closed(world, monkeypatch, what):
    if what == "screen":
        world.screens = lambda ids: {PANE: replace(world.look.screen, text="$ x")}
    elif what == "processes":
        monkeypatch.setattr(executor, "are_unchanged", lambda looks: [False])
    else:
        world.close = lambda seen: [CloseResult.CHANGED]
    with pytest.raises(HerdrError, match="keeps changing"):
        world.run()
    assert "close" not in world.calls


def test_it_waits_for_the_pane_and_its_shell_to_go(world, monkeypatch):
    panes, alive = [{}, {}, {}, {PANE: world.look.pane}], [False, True, True]
    world.panes = lambda ids: panes.pop()
    monkeypatch.setattr(processes, "may_be_alive", lambda _: bool(alive) and alive.pop())
    assert world.run().acted
    assert (world.calls.count("close"), panes, alive) == (1, [], [])


@pytest.mark.parametrize("left", ["it", "its shell, pid 31416,"])
def test_a_close_that_leaves_something_is_a_fault(world, monkeypatch, left):
    world.panes = lambda ids: {PANE: world.look.pane} if left == "it" else {}
    monkeypatch.setattr(processes, "may_be_alive", lambda _: True)
    with pytest.raises(HerdrError, match=f"but {left} is still there"):
        world.run()
    assert world.calls.count("close") == 1
    assert world.now == pytest.approx(100 + acts.CONFIRM_SECONDS, abs=0.1)


@pytest.mark.parametrize("ends", [True, False])
def test_a_server_that_is_down_confirms_a_close_only_if_it_ends_with_its_last_pane(world, ends):
    def down(ids):
        raise HerdrError("Nothing listens.", down=True)

    world.panes, world.ends_with_its_last_pane = down, ends
    report = executor.run(world, acts.CLOSE, [world.request], Shelf(str(world.folder), "now"))
    assert (report[world.request].error is None) is ends
