"""Each limit on size and nesting refuses, and takes little memory and time to do so."""

import json
import os
import resource
import sys

import pytest

from paneproof.host import files
from paneproof.host.documents import MAX_DEPTH
from scene import spawn

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces RLIMIT_AS")
CAP = 300 << 20


def cap():
    resource.setrlimit(resource.RLIMIT_AS, (CAP, CAP))
    resource.setrlimit(resource.RLIMIT_CPU, (20, 20))


def capped(case):
    done = spawn(*case.arguments(".", "--format", "json"), preexec_fn=cap)
    assert done.stderr == ""
    return json.loads(done.stdout)["findings"]


@pytest.mark.parametrize(
    ("name", "pattern", "limit", "code"),
    [
        ("bootstrap/valid", "record.json", files.SMALL_LIMIT, "PP102"),
        ("probe/valid", "config.json", files.SMALL_LIMIT, "PP102"),
        ("origin/archived", "origin.json", files.SMALL_LIMIT, "PP402"),
        ("bootstrap/valid", "pane.txt", files.SNAPSHOT_LIMIT, "PP301"),
        ("bootstrap/valid", ".dispatched/COMMON*", files.FROZEN_LIMIT, "PP320"),
        ("bootstrap/valid", "state.json", files.LARGE_LIMIT, "PP102"),
        ("bootstrap/valid", "state.json.supervision.json", files.LARGE_LIMIT, "PP102"),
        ("receipts/launch", "*.paneproof/*", files.LARGE_LIMIT, "PP701"),
    ],
)
def test_one_byte_too_many(copy, name, pattern, limit, code):
    case = copy(name)
    [path] = case.folder.glob(pattern)
    os.truncate(path, limit + 1)
    [finding] = capped(case)
    assert finding["code"] == code
    assert f"over the limit of {limit >> 20} MiB" in finding["message"]


@pytest.mark.parametrize(
    ("depth", "code"), [(MAX_DEPTH, "PP107"), (MAX_DEPTH + 1, "PP106"), (500_000, "PP106")]
)
def test_nesting(copy, depth, code):
    case = copy()
    (case.folder / "record.json").write_text("[" * depth + "]" * depth)
    assert [finding["code"] for finding in capped(case)] == [code]


def test_a_state_within_its_limit_that_memory_cannot_hold(copy):
    case = copy()
    (case.folder / "state.json").write_text("[" + "{}," * 8_000_000 + "{}]")
    assert [finding["code"] for finding in capped(case)] == ["PP102"]


def test_a_draft_past_its_limit(copy):
    case = copy()
    text = case.files["pane.txt"].replace(b"Begin now.", b"word " * 40_001)
    (case.folder / "pane.txt").write_bytes(text)
    [finding] = capped(case)
    assert (finding["code"], "longer than 200000" in finding["message"]) == ("PP322", True)


def test_a_damaged_stranger_and_a_repetitive_prompt_take_no_time(copy):
    case = copy()
    (case.folder / "other.json").write_text('{"data": "' + "x" * 500_000)
    text = b"-" * 499 + case.files["pane.txt"].removesuffix(b"$\n") + (b"-=" * 250 + b"\n") * 190
    (case.folder / "pane.txt").write_bytes(text + b"$ make\n")
    assert [finding["code"] for finding in capped(case)] == ["PP308"]


def test_the_largest_snapshot_is_read_within_the_cap(copy):
    case = copy()
    text = case.files["pane.txt"]
    (case.folder / "pane.txt").write_bytes(
        b"x" * (files.SNAPSHOT_LIMIT - len(text) - 1) + b"\n" + text
    )
    assert capped(case) == []
