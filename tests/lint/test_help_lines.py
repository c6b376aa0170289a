"""A finding's help names its own dispatch, and the foreman only to those who have one."""

import json
import shutil
from pathlib import Path

import pytest

from paneproof.executor.archive import seal_of
from scene import editing, follow, run


def helps(*words):
    return [
        each["help"] for each in json.loads(run("lint", *words, "--format=json").stdout)["findings"]
    ]


@pytest.mark.parametrize("has_record", [True, False])
def test_the_command_in_the_help_gives_up_that_very_dispatch(fleet, failed, has_record):
    assert not has_record or fleet.capture("--all").result
    with open(failed["snapshot"], "a") as snapshot:
        snapshot.write("ls\nnotes\n$\n")
    found = helps(fleet.state.parent)
    [command] = {each.split("`")[-2] for each in found}
    assert command == f"paneproof dismiss --state {fleet.state} --close {failed['dispatch']}"
    for form in ("full", "concise", "json", "sarif"):
        shown = run("lint", fleet.state.parent, "--format", form).stdout
        assert ("foreman" in shown.lower(), command in shown) == (False, form != "concise")
    assert follow(command).result["dismissed"]
    assert helps(fleet.state.parent) == []


def test_with_no_state_the_help_still_has_the_id(fleet, failed, tmp_path):
    [captured] = fleet.capture("--all").result
    Path(failed["snapshot"]).write_text("$\n")
    for path in (captured["record"], failed["snapshot"]):
        assert f"`paneproof dismiss {failed['dispatch']} --close`" in helps(path)[0]
    assert "dismiss DISPATCH" in helps(shutil.copy(failed["snapshot"], tmp_path))[0]


def test_an_id_stays_text(copy):
    case = copy("snapshot/text-typed")
    with editing(case.folder / "record.json") as record:
        record["dispatch"] = "a; rm \x1b[2J"
    assert r"dismiss 'a; rm \x1b[2J' --close" in case.lint("record.json").stdout


def test_the_foremans_dispatch_is_left_to_the_foreman(copy):
    [finding] = copy("snapshot/text-typed").report("record.json", "state.json")["findings"]
    assert finding["help"].endswith("settle it with the foreman.")


def test_in_our_own_state_no_foreman_can_have_left_a_closure_unsealed(fleet, failed):
    assert fleet.run("close", failed["pane_id"]).result
    with editing(fleet.bootstrap) as bootstrap:
        [row] = bootstrap["outcomes"]
        row["paneproof"]["seal"] = seal_of(row | {"closure": None})
    shown = run("lint", fleet.state).stdout
    assert ("PP703" in shown, "foreman" in shown) == (True, False)
