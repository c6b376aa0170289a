"""There is one close in the product, and only a whole set of proofs of one pane leads to it."""

import ast
from pathlib import Path

import pytest

import paneproof
from paneproof import Context, HerdrError, executor
from paneproof.jobs.reconcile import prove
from paneproof.observe.ledger import Ledger
from paneproof.proof.evidence import Subject
from paneproof.proof.policy import Clearance
from scene import load


def cleared(scene, worker):
    return prove(Context(state=scene.state), Ledger(str(scene.state)).case(load(worker.record)))


def test_the_product_closes_in_one_place():
    root = Path(paneproof.__file__).parent
    closes = [
        (path.name, node.value)
        for path in root.rglob("*.py")
        if "sandbox" not in path.relative_to(root).parts
        for node in ast.walk(ast.parse(path.read_text()))
        if isinstance(node, ast.Constant) and str(node.value).endswith(".close")
    ]
    assert closes == [("executor.py", "pane.close")]


def test_only_the_whole_set_of_proofs_builds(scene):
    whole = cleared(scene, scene.worker)
    proofs, stranger = list(whole.proofs), Subject("another", scene.worker.id)
    assert Clearance(whole.job, whole.look, proofs).proofs == whole.proofs
    faulty = [[], proofs[:1] * len(proofs), [*proofs, proofs[0]._replace(subject=stranger)]]
    for index, proof in enumerate(proofs):
        for others in ([], [proof._replace(subject=stranger)]):
            faulty.append([*proofs[:index], *others, *proofs[index + 1 :]])
    for each in faulty:
        with pytest.raises(ValueError, match="not the complete proofs"):
            Clearance(whole.job, whole.look, each)


def test_the_second_proof_must_be_of_the_same_subject(scene):
    first, other = cleared(scene, scene.worker), cleared(scene, scene.fail())
    with pytest.raises(ValueError, match="another job or subject"):
        executor.close(Context().herdr, first, lambda: other)
    assert scene.tap.closes == []


def test_the_second_proof_must_be_of_the_same_terminal(scene):
    first = cleared(scene, scene.worker)
    look = first.look._replace(pane=first.look.pane | {"terminal_id": "another"})
    with pytest.raises(HerdrError, match="was replaced"):
        executor.close(Context().herdr, first, lambda: Clearance(first.job, look, first.proofs))
    assert scene.tap.closes == []


def test_a_screen_that_never_holds_still_is_not_closed(scene):
    stale = cleared(scene, scene.worker)
    scene.worker.run("true")
    with pytest.raises(HerdrError, match="keeps changing"):
        executor.close(Context().herdr, stale, lambda: stale)
    assert scene.tap.closes == []
