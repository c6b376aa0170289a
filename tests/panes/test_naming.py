"""Panes are named as people name them, and the report can be read in a narrow terminal."""

import shlex
import sys

import pytest
from click.shell_completion import ShellComplete

import paneproof
from rig import BestHerdr, Pane, Tmux
from scene import printed, run, summary
from scene.product import command_line

PANEPROOF = shlex.join([sys.executable, "-m", "paneproof"])


@pytest.fixture
def panes(tmux):
    """The window `billing` has one pane, and the window `split` has two."""
    billing, left = tmux.shell(name="billing"), tmux.shell(name="split")
    right = Pane(tmux.server, tmux.server.tmux("split-window", "-t", left.id, "-PF", "#D"))
    right.await_prompt()
    return billing, left, right


def checked(*words):
    return [each["pane_id"] for each in printed(run("check", *words), "panes")]


def test_a_place_or_a_name_finds_its_panes(panes):
    billing, left, right = (pane.id for pane in panes)
    assert [each["place"] for each in run("check").result] == ["main:0.0", "main:1.0", "main:1.1"]
    assert checked("billing") == checked("main:0") == checked("main:billing") == [billing]
    assert checked("main:1.1") == checked("main:split.1") == [right]
    assert checked("split", "main:1.0") == [left, right]
    assert checked("main") == [billing, left, right]


def test_a_name_that_fits_several_panes_closes_none(panes):
    error = run("close", "billing", "split").error
    assert error["details"]["candidates"] == [pane.id for pane in panes[1:]]
    assert ("main:1.1" in error["message"], [pane.is_open for pane in panes]) == (True, [True] * 3)


def test_close_pin_and_sweep_take_names(tmux, panes):
    billing, left, right = panes
    assert run("pin", "billing").result["pane_id"] == billing.id
    assert summary(run("close", "--dry-run", "main:1.1").result[0]) == ("closable",)
    assert (right.is_open, tmux.tap.closes) == (True, [])
    assert tmux.sweep("--yes", "split") == {left.id: ("closed",), right.id: ("closed",)}


def test_herdr_names_a_pane_by_its_workspace(stage):
    herdr = stage(BestHerdr)
    herdr.shell(name="api")
    pane = herdr.shell(name="billing")
    [result] = run("close", "billing").result
    assert (result["pane_id"], result["place"], pane.is_open) == (pane.id, "billing", False)


def test_a_bare_pin_means_this_pane(desk, home):
    desk.shell()
    pane = desk.shell(f"export XDG_STATE_HOME={home}/.local/state", f"{PANEPROOF} pin")
    assert desk.pane_preserved(pane)[0] == ["PP802"]
    pane.run(f"{PANEPROOF} unpin")
    desk.pane_closed(pane)


def test_outside_any_pane_a_bare_pin_asks_for_one():
    assert "runs in no pane" in run("pin").error["message"]


def test_completion_offers_ids_places_and_names(panes):
    def offered(typed):
        complete = ShellComplete(command_line, {}, "paneproof", "_PANEPROOF_COMPLETE")
        return [each.value for each in complete.get_completions(["close"], typed)]

    assert (offered("%"), offered("bil")) == ([pane.id for pane in panes], ["billing"])
    assert "main:1.1" in offered("main:")


def test_the_report_fits_80_columns_and_the_callers_pane_has_one_reason(stage):
    tmux = stage(Tmux, cols=80)
    folder = tmux.root / ("deep" * 20)
    folder.mkdir()
    tmux.shell(
        "sleep 600 & sleep 601 & sleep 602 & sleep 603 &", name="a long name" * 4, cwd=folder
    )
    own = tmux.shell(f"{PANEPROOF} check")
    rows = own.screen().split("check\n")[-1].split("\n")
    assert max(map(len, rows)) <= 80
    assert " ".join(row.strip() for row in rows).count("sleep (pid") == 4
    assert [row.strip() for row in rows if row.startswith(" ")][-1] == (
        f"This command runs in pane {own.id}."
    )


@pytest.mark.parametrize(("idle", "words"), [("1h30m", "90m"), ("2H", "2h"), ("1d 12h", "36h")])
def test_an_idle_time_is_read_as_people_write_it(tmux, idle, words):
    tmux.shell(), tmux.shell()
    first, _ = paneproof.sweep(idle=idle, close=True, dry_run=True)
    assert first.refusals[0].message.endswith(f" of {words}.")


@pytest.mark.parametrize("command", ["check", "sleep", "wake", "close", "sweep", "pin", "unpin"])
def test_the_help_of_an_everyday_command_has_no_option_for_dispatches(command):
    assert {"--state", "--config", "--now"} & set(run(command, "--help").stdout.split()) == set()


def test_a_context_that_is_used_again_records_the_time_of_each_close(tmux):
    context = paneproof.Context()
    for pane in (tmux.shell(), tmux.shell()):
        paneproof.close(pane.id, context)
    assert len({each.at for each in paneproof.closed()}) == 2


def test_a_multiplexer_that_we_do_not_know_is_an_error():
    with pytest.raises(paneproof.PaneproofError, match="zellij"):
        paneproof.Context().multiplexer("zellij")
