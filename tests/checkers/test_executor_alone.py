"""The executor, against a Herdr and a clock that do as each test says."""

from types import SimpleNamespace

import pytest

from paneproof import HerdrError, executor
from paneproof.proof.evidence import Subject, Unknown
from paneproof.proof.policy import Clearance
from paneproof.proof.verdict import proofs_in


class World:
    """`screens`, `panes` and `tables` are the answers in turn. The last one of each repeats."""

    def __init__(self, clearance):
        self.look, self.calls, self.now = clearance.look, [], 100.0
        self.screens, self.panes, self.tables = [self.look.screen], [None], [()]
        self.close_reply = {"type": "ok"}

    def screen(self, pane_id):
        self.calls.append(("pane.read", pane_id))
        return _next(self.screens)

    def about(self, pane_id, method, key):
        self.calls.append((method, pane_id))
        return self.close_reply if (method, key) == ("pane.close", None) else self._get(method, key)

    def _get(self, *request):
        assert request == ("pane.get", "pane")
        return _next(self.panes)

    def table(self, session, pids):
        assert (session, pids) == (None, [self.look.shell.pid])
        return _next(self.tables)

    def sleep(self, seconds):
        self.now += seconds

    def count(self, method):
        return [name for name, _ in self.calls].count(method)


def _next(answers):
    return answers.pop(0) if answers[1:] else answers[0]


@pytest.fixture
def cleared(evidence):
    def cleared(name="bootstrap/valid"):
        fixture, case, look = evidence(name)
        return Clearance(fixture.policy.job, look, proofs_in(fixture.policy.check(case, look)))

    return cleared


@pytest.fixture
def world(cleared, monkeypatch):
    world = World(cleared())
    clock = SimpleNamespace(monotonic=lambda: world.now, sleep=world.sleep)
    monkeypatch.setattr(executor, "time", clock)
    monkeypatch.setattr(executor.processes, "table", world.table)
    return world


def test_it_looks_last_at_the_screen_then_closes_then_confirms(world, cleared):
    assert executor.close(world, cleared(), cleared) is True
    assert world.calls == [(method, "w2:p1") for method in ("pane.read", "pane.close", "pane.get")]


def test_a_pane_that_went_just_before_the_close_was_not_closed_by_us(world, cleared):
    world.close_reply = None
    assert executor.close(world, cleared(), cleared) is False


def test_a_pane_that_is_gone_gets_no_call(world, cleared):
    assert executor.close(world, cleared(), lambda: cleared("pane/gone")) is False
    assert world.calls == []


def test_a_pane_that_appears_after_a_proof_of_absence_is_not_closed(world, cleared):
    with pytest.raises(HerdrError, match="replaced"):
        executor.close(world, cleared("pane/gone"), cleared)
    assert world.calls == []


def test_another_terminal_is_not_closed(world, cleared):
    other = cleared()
    other.look = other.look._replace(pane=other.look.pane | {"terminal_id": "another"})
    with pytest.raises(HerdrError, match="replaced"):
        executor.close(world, cleared(), lambda: other)
    assert world.calls == []


def test_a_proof_of_another_job_or_subject_closes_nothing(world, cleared):
    stranger = cleared()
    stranger.look = stranger.look._replace(subject=Subject("another", "w2:p1"))
    for other in (cleared("launch/valid"), stranger):
        with pytest.raises(ValueError, match="another job or subject"):
            executor.close(world, other, cleared)
    assert world.calls == []


def test_each_change_of_the_screen_is_proved_afresh(world, cleared):
    world.screens[:0] = [None] * (executor.ATTEMPTS - 1)
    proofs = [cleared() for _ in range(executor.ATTEMPTS)]
    assert executor.close(world, cleared(), proofs.pop)
    assert (proofs, world.count("pane.close")) == ([], 1)


def test_a_screen_that_keeps_changing_is_not_closed(world, cleared):
    world.screens = [None]
    with pytest.raises(HerdrError, match="keeps changing"):
        executor.close(world, cleared(), cleared)
    assert world.count("pane.close") == 0


def test_it_waits_for_the_pane_and_its_shell_to_go(world, cleared):
    shell = world.look.shell
    world.panes = [world.look.pane, None]
    world.tables = [(), (shell,), Unknown("denied"), (shell._replace(birth=shell.birth + 1),)]
    assert executor.close(world, cleared(), cleared)
    assert (world.count("pane.close"), world.count("pane.get")) == (1, 4)


@pytest.mark.parametrize("left", ["it", "its shell, pid 31416,"])
def test_a_close_that_leaves_something_is_a_fault(world, cleared, left):
    world.panes, world.tables = [world.look.pane if left == "it" else None], [(world.look.shell,)]
    with pytest.raises(HerdrError, match=f"but {left} is still there"):
        executor.close(world, cleared(), cleared)
    assert world.count("pane.close") == 1
    assert world.now == pytest.approx(100 + executor.CONFIRM_SECONDS, abs=0.1)


@pytest.mark.parametrize("name", ["bootstrap/valid", "probe/valid", "launch/valid", "pane/gone"])
def test_a_clearance_builds_only_from_every_proof_of_one_subject(cleared, name):
    whole = cleared(name)
    first, *rest = whole.proofs
    foreign = first._replace(subject=Subject("another", "w2:p1"))
    for proofs in (
        [],
        rest,
        [foreign, *rest],
        [first, *rest, foreign],
        [first] * len(whole.proofs),
    ):
        with pytest.raises(ValueError, match="not the complete proofs"):
            Clearance(whole.job, whole.look, proofs)
