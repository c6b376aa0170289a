"""With no path, lint checks the receipts of ordinary panes and the default state."""

import gc
import json
import shutil

import pytest

from aged import age
from paneproof.core.model import File
from paneproof.executor.archive import Archive
from paneproof.lint.files import Tree
from paneproof.lint.run import lint
from scene import load, run, save, sha256


def report():
    return json.loads(run("lint", "--format=json").stdout)


def codes():
    return [finding["code"] for finding in report()["findings"]]


@pytest.fixture
def archive(fleet, home):
    """That of a shell that `close` has closed."""
    assert run("close", fleet.server.open().id).result
    [path] = (home / ".local/state/paneproof/closed").glob("*.json")
    return path


def rewritten(archive, **changes):
    """Another archive beside this one, with the name that its content gives it."""
    content = json.dumps(load(archive) | changes).encode()
    (path := archive.with_stem(sha256(content)[:16])).write_bytes(content)
    return path


def test_a_real_close_is_proved_again(archive):
    [section] = report()["checked"]
    assert {"archive_is_intact", "command_line_is_empty"} < set(section["proved"])
    assert (section["refused"], section["not_checked"]) == ([], [])


def test_a_mark_needs_its_archive_but_an_archive_needs_no_mark(archive):
    mark = archive.with_suffix(".closed")
    mark.unlink()
    assert codes() == []
    archive.rename(mark)
    assert codes() == ["PP701"]


@pytest.mark.parametrize("content", [b"", b"{}", b"\xff"])
def test_an_archive_is_known_whatever_is_left_of_it(archive, content):
    archive.with_suffix(".closed").unlink()
    archive.write_bytes(content)
    assert codes() == ["PP702"]


def test_a_kept_conversation_must_be_there(archive):
    rewritten(archive, kept={"0a1b": "0123456789abcdef.jsonl"})
    assert codes() == ["PP701"]
    (copy := archive.with_name("0123456789abcdef.jsonl")).symlink_to("nowhere")
    assert codes() == ["PP701"]
    copy.unlink()
    copy.write_text("{}\n")
    assert codes() == []


def test_no_archive_is_held_once_it_is_checked(archive):
    for number in range(30):
        rewritten(archive, at=f"2027-01-02T09:30:{number:02}Z")
    age(archive.parent.with_name("state.json"), 40)

    def evidence_in_memory():
        gc.collect()
        held = (each for each in gc.get_objects() if type(each) in (dict, File, Archive))
        return sum(type(each) is not dict or "look" in each for each in held)

    def track(items, _):
        yield from items
        most.append(evidence_in_memory())

    before, most = evidence_in_memory(), []
    assert len(lint([str(archive.parents[1])], Tree(), track=track)) == 31 + 1 + 10 + 20
    assert max(most) <= before


@pytest.mark.parametrize("owner", ["paneproof", "foreman"])
def test_the_default_state_is_checked(home, owner):
    age(state := home / f".local/state/{owner}/state.json", 4)
    save(state.with_name("notes.json"), {"assignments": 1, "snapshots": 2})
    assert set(codes()) == ({"PP107"} if owner == "paneproof" else set())
    state.with_name("notes.json").unlink()
    shutil.rmtree(f"{state}.paneproof")
    assert codes() == ["PP701"] * 2


def test_with_nothing_there_it_is_bad_usage(fleet, home):
    assert run("pin", fleet.server.open().id).result
    done = run("lint")
    assert (done.status, f"nothing to check in {home}" in done.stderr) == (2, True)
