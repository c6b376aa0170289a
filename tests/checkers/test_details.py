"""What no fixture can reach: bounds, the shapes of verdicts, and checkers outside a policy."""

import json

import msgspec
import pytest
from msgspec.structs import replace

from paneproof.core import rules
from paneproof.core.model import File, Look, sha256
from paneproof.core.verdict import Place, Proof, Refusal
from paneproof.dispatch.checks import prompt
from paneproof.dispatch.checks.evidence import FailedStart
from paneproof.dispatch.checks.origin import recorded_pids, remains_of


def test_verdicts_as_json():
    proof = Proof("it_holds", "It holds", {"pid": 7})
    assert proof.as_json() == {"obligation": "it_holds", "claim": "It holds", "facts": {"pid": 7}}
    rule = rules.NO_DRAFT
    head = {"code": "PP303", "name": rule.name, "message": "No.", "help": rule.help}
    assert Refusal(rule, "No.").as_json() == head
    assert Refusal(rule, "No.", Place("/a", 2)).as_json() == head | {"path": "/a", "line": 2}


def test_an_archives_own_words_can_be_data(evidence):
    _, case, look = evidence("bootstrap/valid")
    case = replace(case, member=replace(case.member, report="Unknown"))
    look = replace(look, processes=(replace(look.root_process, cwd="absent"),))
    saved = json.loads(msgspec.json.encode([case, look]))
    assert msgspec.convert(saved, tuple[FailedStart, Look]) == (case, look)


def test_an_archive_takes_only_strict_base64():
    with pytest.raises(ValueError, match="base64"):
        msgspec.convert({"path": "/a", "content": "YQ?==", "modified": 0}, File)


def test_the_foremans_ending_is_known_by_its_digest(evidence, monkeypatch):
    """Its words are not in this repository, so another sentence stands in."""
    case = evidence("snapshot/ending-unvouched")[1]
    known = sha256(b"Repeatthesevaluesatthetopofyourreport.")
    monkeypatch.setattr(prompt, "_FOREMAN_ENDING_SHA256", known)
    assert prompt.ending_is_known(case).facts == {"ending_sha256": known}


@pytest.mark.parametrize(("size", "tries"), [(0, 20_000), (1 << 20, 8 + 127), (16 << 20, 8 + 7)])
def test_the_search_for_a_reading_is_bounded(evidence, monkeypatch, size, tries):
    case, tried = evidence("bootstrap/valid")[1], []
    monkeypatch.setattr(prompt, "readings", lambda *_: iter(["wrong"] * 30_000))
    monkeypatch.setattr(prompt, "prompt_hash", lambda text, *_: tried.append(text))
    big = File("/srv", bytes(size), 0)
    verdict = prompt.draft_has_recorded_hash(replace(case, common=big, brief=big))
    assert (verdict.rule, len(tried)) == (rules.DRAFT_DIFFERS, tries)


def test_a_role_inside_a_path_does_not_count_though_the_other_path_begins_it(evidence):
    case = evidence("snapshot/role-only-in-path")[1]
    text = "Read /srv and /srv/lab/brief."
    common, brief = File("/srv", b"", 0), File("/srv/lab/brief", b"", 0)
    hashed = prompt.prompt_hash(text, b"", b"")
    metadata = f"Launch metadata: model=m, effort=e, prompt_hash={hashed}."
    screen = f"Unsent draft:\n{text} {metadata}\nError: account/read failed:"
    dispatch = replace(case.dispatch, prompt_hash=hashed)
    case = replace(case, dispatch=dispatch, common=common, brief=brief)
    verdict = prompt.draft_has_recorded_hash(replace(case, snapshot=File("/p", screen.encode(), 0)))
    assert verdict.message == 'The draft is not for the role "lab".'


def test_nothing_is_left_of_a_pane_whose_shell_is_gone(evidence):
    _, launch, reissued = evidence("launch/other-shell")
    assert remains_of(reissued, launch.shell, None) is None
    vacancy = evidence("launch/gone")[2]
    assert remains_of(vacancy, None, None) is None


def test_the_process_table_is_asked_for_the_shell_and_for_codex(evidence):
    assert recorded_pids(evidence("bootstrap/valid")[1]) == (31416, 31433)


def test_an_unknown_ending_is_quoted_only_up_to_its_first_blank_row(evidence):
    case = evidence("bootstrap/valid")[1]
    content = case.snapshot.content.replace(b"\n\nError", b"\n\n$ mysql -phunter2\n\nError")
    refusal = prompt.ending_is_known(
        replace(case, snapshot=replace(case.snapshot, content=content))
    )
    assert refusal.message.startswith('The draft ends in "Repeat these values')
    assert "hunter2" not in refusal.message
