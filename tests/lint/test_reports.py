"""The four formats show one result, safely, and lint touches nothing."""

import json
import os
import pty
import re
import subprocess
import sys

import pytest

import corpus
from scene import editing, run, spawn


def fingerprints(report):
    return [finding["fingerprint"] for finding in report["findings"]]


@pytest.mark.parametrize("form", ["concise", "json", "sarif"])
def test_the_other_formats(copy, form, snapshot):
    done = copy("files/findings-in-rows").lint(
        "record.json", "--state", "state.json", "--format", form
    )
    assert done.status == 1
    assert (done.stdout if form == "concise" else json.loads(done.stdout)) == snapshot


def test_sarif_spells_a_path_as_a_uri(copy, tmp_path):
    (path := tmp_path / "a b#.json").write_text("{")
    [result] = json.loads(copy().lint(path, "--format", "sarif").stdout)["runs"][0]["results"]
    where = result["locations"][0]["physicalLocation"]
    assert re.fullmatch(r"[\w./-]+/a%20b%23\.json", where["artifactLocation"]["uri"])
    assert where["region"] == {"startLine": 1, "startColumn": 2, "endLine": 1, "endColumn": 3}


@pytest.mark.parametrize("name", [n for n in corpus.named("lint") if corpus.load(n)[0]["codes"]])
def test_sarif_has_all_that_github_needs(copy, name):
    case = copy(name)
    [log] = json.loads(case.lint(*case.settings["args"], "--format=sarif").stdout)["runs"]
    marks = [result["partialFingerprints"]["primaryLocationLineHash"] for result in log["results"]]
    assert marks == [f"{each}:1" for each in fingerprints(case.report(*case.settings["args"]))]
    assert [rule["id"] for rule in log["tool"]["driver"]["rules"]] == case.settings["codes"]
    for result in log["results"]:
        [location] = result["locations"]
        region = location["physicalLocation"]["region"]
        assert min(region[key] for key in ("startLine", "startColumn", "endLine", "endColumn")) > 0


def test_a_fingerprint_outlasts_a_move_and_a_shift_of_lines(copy):
    first = copy("snapshot/other-model").report()
    second = copy("snapshot/other-model")
    (second.folder / "pane.txt").write_bytes(b"\n\n" + second.files["pane.txt"])
    second = second.report()
    assert first["findings"][0]["line"] + 2 == second["findings"][0]["line"]
    assert fingerprints(first) == fingerprints(second)


def test_a_fingerprint_is_the_same_with_no_root(copy):
    case = copy("files/three-mistakes")
    bare = json.loads(run("lint", case.folder / "record.json", "--format", "json").stdout)
    assert fingerprints(bare) == fingerprints(case.report("record.json"))


def test_each_finding_has_its_own_fingerprint(copy):
    case = copy("files/three-mistakes")
    (case.folder / "again").mkdir()
    (case.folder / "again/record.json").write_bytes(case.files["record.json"])
    assert len(set(fingerprints(case.report("record.json", "again")))) == 6


@pytest.mark.parametrize("form", ["full", "concise", "json", "sarif"])
def test_no_format_shows_a_secret_or_a_control_code(copy, form):
    case = copy()
    with editing(case.folder / "record.json") as record:
        record |= {"dispatch": "\x1b[2J\u202e", "reason": "token=hunter2hunter2\x1b]0;\a\n"}
    (case.folder / "record.json").rename(case.folder / "\x1b[2J\udcff.json")
    (case.folder / "pane.txt").write_text("Unsent draft:\nsk-hunter2hunter2hunter2\b")
    shown = run("lint", ".", "--format", form).stdout
    assert "PP107" in shown
    assert "PP302" in shown
    assert "hunter2" not in shown
    assert shown.replace("\n", "").isprintable()


def test_what_was_typed_at_the_shell_is_not_quoted(copy):
    shown = copy("snapshot/text-typed").lint().stdout
    assert "pane.txt:12:1" in shown
    assert "git sta" not in shown


def test_the_caret_stands_under_the_place_in_a_long_styled_line(copy):
    case = copy()
    text = case.files["screen.ansi"].decode().replace("model=gpt-5.5", "model=\x1b[1mgpt-5.4")
    (case.folder / "pane.txt").write_text(text)
    [finding] = case.report()["findings"]
    excerpt = finding["excerpt"]
    assert excerpt["text"][: excerpt["caret"] + 1].endswith("model=gpt-5.4")
    assert len(excerpt["text"]) < 200


def test_a_pointer_finds_its_place_in_a_file_of_one_line(copy):
    case = copy("bootstrap/started")
    text = json.dumps(json.loads(case.files["state.json"]))
    (case.folder / "state.json").write_text(text)
    [finding] = case.report()["findings"]
    assert (finding["line"], finding["column"]) == (1, text.index('"dispatches": [') + 16)


@pytest.mark.parametrize("name", ["bootstrap/valid", "receipts/bootstrap", "files/gate-version-1"])
@pytest.mark.parametrize("form", ["json", "concise"])
def test_it_only_reads_and_loads_nothing_heavy(copy, name, form):
    watched = """if True:
        import atexit, os, sys
        def audit(event, args):
            writes = event == "open" and args[2] & (os.O_WRONLY | os.O_RDWR | os.O_CREAT)
            if writes or event.startswith(("socket", "fcntl", "subprocess", "os.mkdir")):
                print(event, args, file=sys.stderr)
        sys.addaudithook(audit)
        heavy = {"psutil", "rich", "jsonschema", "paneproof.mux.herdr_socket"}
        atexit.register(lambda: print(*heavy & set(sys.modules), end="", file=sys.stderr))
        from paneproof.cli import main
        main()
    """
    done = spawn(*copy(name).arguments(".", "--format", form), launcher=("-B", "-c", watched))
    assert (done.status, done.stderr) == (0, "")


def test_a_long_run_shows_a_bar_on_a_terminal(copy):
    impatient = "from paneproof.cli import main, progress; progress.PATIENCE = 0; main()"
    command = [sys.executable, "-c", impatient, *map(str, copy().arguments(".", "--format=json"))]
    near, far = pty.openpty()
    env = os.environ | {"TERM": "xterm"}
    done = subprocess.run(command, stdout=subprocess.PIPE, stderr=far, env=env, check=True)
    os.write(far, b".")  # So that the read returns even if nothing was drawn.
    drawn = os.read(near, 1 << 16)
    os.close(near)
    os.close(far)
    assert b"Reading" in drawn
    assert json.loads(done.stdout)["summary"]["proved"] > 20
    assert subprocess.run(command, capture_output=True, check=True).stderr == b""


def test_a_locale_with_no_tick_still_gets_its_report(copy):
    env = os.environ | {"PYTHONIOENCODING": "latin-1"}
    done = spawn(*copy().arguments("record.json"), env=env, encoding="latin-1")
    assert (done.status, done.stderr) == (0, "")
    assert "? The record file fits its schema" in done.stdout


def test_text_is_another_name_for_the_full_format(copy):
    case = copy("snapshot/text-typed")
    shown = case.lint(".", "--format=text").stdout
    assert ("PP308" in shown, shown) == (True, case.lint(".", "--format=full").stdout)
