"""A pane is tied to each of the daemon's threads that nothing rules out."""

import pytest
from msgspec.structs import replace

from paneproof.agents.codex import ties
from paneproof.agents.codex.facts import Holder, Match, Neighbours
from paneproof.core.model import Registration, Session, Terminal
from scene.codex import facts, look, thread

OURS, THEIRS = thread(1001), thread(1020)
UNUSED = thread(1002, is_used=False, is_named=False, matches=())
TITLE, ROW = Match.NAME_IN_TITLE, Match.NAME_IN_STATUS_ROW


def shown(*threads, title="", seen=None, starts=(), **more):
    known = facts(*threads, neighbours=Neighbours(starts, {}, None), **more)
    return ties.shown(seen or look(), known, ties.Labels(title, ""))


def reporting(reported):
    session = Session("herdr:codex", "codex", "id", reported.id)
    return look(agent=Registration("p", session=session))


def last_key_at(seconds):
    return look(terminal=Terminal("tty", False, False, seconds * 10**6, 0))


@pytest.mark.parametrize(
    ("title", "footer", "matches"),
    [
        ("Mend the ledger | app", "", [TITLE]),
        ("⠇ Mend the ledger | app", "", [TITLE]),
        ("[ ! ] Action Required | Mend the ledger | app", "", [TITLE]),
        ("Mend the... | app", "", [TITLE]),
        ("Mend the | app", "", []),
        ("", "  GPT-6 low · ~/app · Mend the ledger · Main [default]\n  ? for shortcuts", [ROW]),
        ("", "  GPT-6 low · ~/app · Mend the l…", [ROW]),
    ],
)
def test_a_name_is_matched_as_codex_shows_it(title, footer, matches):
    assert ties.Labels(title, footer).matches("Mend `the` ledger", "/", "/home/me") == matches


@pytest.mark.parametrize(
    ("title", "footer", "is_shown"),
    [
        ("", "", False),
        ("docs", "", True),
        ("", "  GPT-6 low · ~/web/docs", True),
        ("", "  GPT-6 low · /home/me/\n  web/docs\n  ? for shortcuts", True),
        ("", "  GPT-6 low · /home/me/w…", True),
        ("", "  GPT-6 low · /home/…/app", False),
        ("docs", "  GPT-6 low · ~/web", False),
    ],
)
def test_a_folder_is_matched_as_codex_shows_it(title, footer, is_shown):
    matches = ties.Labels(title, footer).matches(None, "/home/me/web/docs", "/home/me")
    assert matches == [Match.FOLDER_ON_THE_SCREEN] * is_shown


def test_one_clue_singles_out_the_panes_thread():
    assert shown(OURS, THEIRS) == [OURS, THEIRS]
    assert shown(named := thread(1001, ROW), THEIRS) == [named]
    assert shown(named := thread(1001, TITLE), thread(1020, ROW)) == [named]
    assert shown(OURS, THEIRS, seen=last_key_at(1002)) == [OURS]
    assert shown(OURS, THEIRS, seen=reporting(OURS)) == [OURS]


def test_herdrs_report_is_not_believed_for_the_pane_that_started_the_daemon():
    assert shown(OURS, THEIRS, seen=reporting(OURS), holder_has_our_pane=True) == [OURS, THEIRS]


def test_a_name_that_repeats_leaves_the_choice_unless_the_folder_decides():
    ours, twin, abroad = thread(1001, TITLE), thread(1003, TITLE), thread(1004, matches=(TITLE,))
    assert shown(ours, twin, abroad) == [ours, twin]
    assert shown(abroad, THEIRS) == [abroad]


def test_codexs_own_title_also_tells_by_what_it_lacks():
    assert shown(UNUSED, THEIRS, title="app", has_default_title=True) == [UNUSED]
    assert shown(THEIRS, title="app", has_default_title=True) == [THEIRS]
    assert shown(UNUSED, THEIRS, title="Deleted | app", has_default_title=True) == []


@pytest.mark.parametrize(("title", "is_own"), [("app", False), ("worker | 3", True), ("", True)])
def test_any_other_title_rules_nothing_out(title, is_own):
    assert shown(UNUSED, THEIRS, title=title, has_default_title=is_own) == [UNUSED, THEIRS]


def test_an_older_thread_counts_only_if_it_may_have_been_resumed_here():
    old = thread(500)
    assert (shown(old, OURS), shown(old)) == ([OURS], [])
    assert shown(old, holder=Holder.ITSELF) == [old]
    assert len(shown(thread(500, Match.ID_IN_ARGUMENTS))) == 1
    for opened in (1005, None):
        assert len(shown(replace(old, opened=opened), OURS)) == 2


def test_another_folders_thread_counts_only_if_the_pane_shows_that_folder():
    assert shown(OURS, thread(1005, matches=())) == [OURS]
    assert len(shown(OURS, thread(1005, matches=(Match.FOLDER_ON_THE_SCREEN,)))) == 2


def test_a_subagent_is_not_shown_but_is_at_stake_with_its_ancestor():
    child, review = thread(1005, ancestors=("unloaded", OURS.id)), thread(1006, ancestors=("",))
    threads = OURS, UNUSED, child, review
    assert shown(*threads) == [OURS, UNUSED]
    assert ties.at_stake(facts(*threads), [OURS, UNUSED]) == [OURS, child]
    assert ties.at_stake(facts(*threads, holder=Holder.ITSELF), [UNUSED]) == [OURS, child, review]


@pytest.mark.parametrize(
    ("starts", "left"),
    [
        ((1019, 1029), 1),
        ((900, 1019, 1029), 1),
        ((1029,), 2),  # The second may have followed a /new in this pane.
        ((1019,), 3),  # Either of the two later ones may be the other Codex's.
        ((1019, 1029, 1035), 3),  # One of them shows nothing, so the count proves nothing.
        ((1000.5, 1019, 1029), 3),  # Nothing would be left for this pane.
    ],
)
def test_later_codexes_take_the_later_threads_if_the_numbers_agree(starts, left):
    threads = [OURS, THEIRS, thread(1030)]
    assert shown(*threads, starts=starts) == threads[:left]


def test_an_id_of_another_version_tells_no_time():
    odd = thread(1030, id="ffffffff-ffff-4fff-8fff-ffffffffffff")
    assert shown(OURS, odd, seen=last_key_at(1002)) == [OURS, odd]


def test_neighbours_that_were_not_read_do_not_prove_it_unused():
    assert ties.has_left_a_thread(facts(UNUSED), [UNUSED])
    assert not ties.has_left_a_thread(facts(UNUSED, neighbours=Neighbours((), {}, None)), [UNUSED])
