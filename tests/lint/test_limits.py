"""Each limit on size and nesting refuses, and takes little memory to do so."""

import json
import os
import resource
import sys

import pytest

from paneproof.observe import files
from paneproof.observe.documents import MAX_DEPTH
from scene import spawn

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces RLIMIT_AS")
CAP = 300 << 20


def capped(case):
    done = spawn(
        *case.arguments(".", "--format", "json"),
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (CAP, CAP)),
    )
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


def test_the_largest_snapshot_is_read_within_the_cap(copy):
    case = copy()
    text = case.files["pane.txt"]
    (case.folder / "pane.txt").write_bytes(
        b"x" * (files.SNAPSHOT_LIMIT - len(text) - 1) + b"\n" + text
    )
    assert capped(case) == []
