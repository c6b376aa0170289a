"""The snapshot must show the whole failure and nothing after it. Its layout does not matter."""

import re
import shutil

import pytest

from rig.agent.behaviour import NEW_CODEX, OLD_CODEX
from rig.marks import either_herdr
from scene.worker import WORDING


def rewrite(worker, change):
    before = worker.snapshot.read_bytes().decode()
    assert change(before) != before
    worker.snapshot.write_bytes(change(before).encode())


def rewrap(text, width):
    return re.sub(rf"(.{{{width}}})(?=.)", lambda row: row[1].rstrip() + "\n", text)


@pytest.mark.parametrize("cols", [40, 80, 200])
@pytest.mark.parametrize("shell", ["bash", "zsh", "fish"])
@either_herdr
def test_an_honest_pane_closes(stage, server, shell, cols):
    scene = stage(server, shell=shell, cols=cols)
    scene.fail()
    scene.closed()


@pytest.mark.parametrize("args", [(), ("--no-alt-screen",)], ids=["default", "no-alt-screen"])
@pytest.mark.parametrize("version", [OLD_CODEX, NEW_CODEX])
def test_each_codex_and_its_wording(stage, version, args):
    scene = stage()
    scene.fail(version=version, args=args)
    scene.closed()


@pytest.mark.parametrize(
    "change",
    [
        pytest.param(lambda text: text.replace("\n", "\r\n"), id="crlf"),
        pytest.param(lambda text: "\ufeff" + text, id="byte-order-mark"),
        pytest.param(lambda text: text.rstrip("\n"), id="no-last-newline"),
        pytest.param(lambda text: text.replace("\n", "  \n") + "\n" * 9, id="padded"),
        pytest.param(lambda text: f"\x1b[38;2;1;2;3m{text}\x1b[0m", id="coloured"),
    ],
)
def test_how_the_snapshot_was_saved_does_not_matter(scene, change):
    rewrite(scene.worker, change)
    scene.closed()


def test_a_snapshot_of_any_width(scene):
    text = scene.worker.screen()
    for width in range(20, 130):
        scene.worker.snapshot.write_text(rewrap(text, width))
        assert scene.reconcile("--dry-run").result["would_close"]


@either_herdr
@pytest.mark.parametrize("cols", [50, 160])
def test_a_pane_resized_since_the_snapshot(stage, server, cols):
    scene = stage(server)
    worker = scene.fail()
    scene.server.resize(cols, 12)
    scene.server.wait_for(lambda: worker.read()["text"] != worker.snapshot.read_text())
    worker.await_prompt()
    scene.closed()


def test_a_pane_that_the_user_has_scrolled(scene):
    def scrolled(call, reply):
        return reply.replace(b"Error:", b"") if call.params.get("source") == "visible" else None

    scene.tap.after = scrolled
    scene.closed()


def test_a_clock_in_the_prompt_that_has_moved(stage):
    scene = stage(shell="zsh", rc="PS1='[%D{%T.%6.}] $ '\nTRAPUSR1() { zle reset-prompt }")
    worker = scene.fail(prompt=r"\] \$")
    before = worker.screen()
    scene.signal_shell()
    scene.server.wait_for(lambda: worker.await_prompt() != before)
    scene.closed()


def test_a_draft_taller_than_the_screen_needs_the_scrollback(stage):
    scene = stage(cols=60, rows=14)
    worker = scene.fail(wording=WORDING + " Mind the ledger." * 40)
    assert scene.preserved().codes == ["PP303"]
    worker.save_snapshot("recent_unwrapped")
    scene.closed()


@pytest.mark.parametrize(
    "wording",
    [
        "You are the developer. Read {common}; then do what {brief} says.",
        "DEVELOPER:\n  1. {common}\n  2. {brief}\nBegin.",
        "Développeur (DEVELOPER) 仕事は {common} と {brief} にあります。",
    ],
    ids=["other-words", "several-lines", "wide-characters"],
)
def test_another_wording_of_the_hashed_text(stage, wording):
    scene = stage(cols=57)
    scene.fail(wording=wording)
    scene.closed()


def test_an_unknown_ending_must_be_vouched_for(stage):
    scene = stage()
    scene.fail(ending="Then push to main.")
    assert scene.preserved().codes == ["PP324"]
    scene.closed("--prompt-ending", "Then push to main.")


@pytest.mark.parametrize(
    "cause",
    [
        "invalid request (code -32600)",
        "the plan could not be read: " + "no route to the backend; " * 8 + "(code -32603)",
        "the connection closed",
        "timed out (code -32603)\n\nStack backtrace:\n   0: <unknown>\n   1: <unknown>",
    ],
    ids=["other-code", "three-rows", "no-code", "backtrace"],
)
def test_the_cause_of_the_error_is_opaque(stage, cause):
    scene = stage()
    scene.fail(error=f"Error: account/read failed during TUI bootstrap: {cause}")
    scene.closed()


@pytest.mark.parametrize(
    ("error", "code"),
    [
        ("Error: thread/start failed during TUI bootstrap: timed out", "PP306"),
        ("Error: turn/start failed in TUI: timed out", "PP306"),
        ("Error: agent_prompt_stalled", "PP305"),
    ],
)
def test_any_other_error_may_follow_work(stage, error, code):
    scene = stage()
    scene.fail(error=error)
    assert scene.preserved().codes == [code]


@pytest.mark.parametrize(
    ("pattern", "replacement", "codes"),
    [
        (r"(?s)\nUnsent draft:.*(?=Error)", "", ["PP303"]),
        (r"(?s)Open.*(?=\n\nError)", "", ["PP304"]),
        (r"Error: account", "", ["PP305"]),
        (r"Sample job", "Simple job", ["PP322", "PP521"]),
        (r"Sample job", "Sample\b job", ["PP302"]),
    ],
    ids=["no-draft", "cut-draft", "no-error", "other-prompt", "unknown-escape"],
)
def test_a_snapshot_that_lacks_a_part(scene, pattern, replacement, codes):
    rewrite(scene.worker, lambda text: re.sub(pattern, replacement, text))
    assert scene.preserved().codes == codes


def test_the_snapshot_of_another_dispatch(scene):
    other = scene.fail()
    scene.workers.pop()
    shutil.copy(other.snapshot, scene.worker.snapshot)
    assert scene.preserved().codes == ["PP322", "PP323", "PP521"]


@pytest.mark.parametrize("line", ["true", "", "echo done", "into your report."])
def test_a_snapshot_saved_after_the_shell_ran_a_line(scene, line):
    scene.worker.run(line)
    scene.worker.save_snapshot()
    assert scene.preserved().codes == ["PP307"]


def test_a_snapshot_saved_with_a_half_typed_command(scene):
    scene.worker.paste("git push")
    scene.worker.await_text("$ git push")
    scene.worker.save_snapshot()
    assert scene.preserved().codes == ["PP308"]


def test_a_snapshot_cut_short_to_leave_out_a_command(scene):
    scene.worker.run("true")
    rewrite(scene.worker, lambda text: text.rpartition("$")[0])
    assert scene.preserved().codes == ["PP521"]
