"""A pane is tied to each of the daemon's conversations that nothing rules out."""

import pytest

from paneproof.agents.codex.ties import Clues, Thread, may_be_shown

APP, START = "/home/me/app", 1000


def thread(created, name=None, folder=APP, **more):
    """One that was created and opened at this time."""
    digits = f"{created * 1000:012x}"
    thread_id = f"{digits[:8]}-{digits[8:]}-7000-8000-000000000000"
    return Thread(thread_id, created, "log", folder, name)._replace(**more)


def shown(threads, others=(), **clues):
    clues = Clues(START, APP, "/home/me")._replace(**clues)
    return may_be_shown(threads, clues, lambda: others)


OURS, THEIRS = thread(1001, "Mend the ledger"), thread(1020, "Mend")
UNUSED = thread(1002, folder=None, log=None)


@pytest.mark.parametrize(
    "clues",
    [
        {"title": "Mend the ledger | app"},
        {"title": "⠇ Mend the ledger | app"},
        {"title": "[ ! ] Action Required | Mend the ledger | app"},
        {"title": "Mend the... | app"},
        {"footer": "  GPT-6 low · ~/app · Mend the ledger · Main [default]\n  ? for shortcuts"},
        {"footer": "  GPT-6 low · ~/app · Mend the l…"},
        {"title": "Mend the ledger | app", "footer": "  GPT-6 low · ~/app · Mend"},
        {"reported": OURS.id},
        {"last_key": 1010},
    ],
)
def test_one_clue_singles_out_the_panes_conversation(clues):
    assert shown([OURS, THEIRS]) == [OURS, THEIRS]
    assert shown([OURS, THEIRS], **clues) == [OURS]


def test_a_name_that_repeats_leaves_the_choice_unless_the_folder_decides():
    twin, abroad = thread(1003, OURS.name), thread(1004, OURS.name, "/elsewhere")
    assert shown([OURS, twin, abroad], title="Mend the ledger | app") == [OURS, twin]
    assert shown([abroad, THEIRS], title="Mend the ledger | app") == [abroad]


def test_codexs_own_title_also_tells_by_what_it_lacks():
    assert shown([UNUSED, THEIRS], title="app", has_default_title=True) == [UNUSED]
    assert shown([THEIRS], title="app", has_default_title=True) == [THEIRS]
    assert shown([UNUSED, THEIRS], title="Deleted | app", has_default_title=True) == []


@pytest.mark.parametrize(
    ("title", "is_default"), [("app", False), ("worker | 3", True), ("", True)]
)
def test_any_other_title_rules_nothing_out(title, is_default):
    assert shown([UNUSED, THEIRS], title=title, has_default_title=is_default) == [UNUSED, THEIRS]


def test_an_older_conversation_counts_only_if_it_may_have_been_resumed_here():
    old = thread(500)
    assert shown([old, OURS]) == [OURS]
    assert shown([old]) == []
    assert shown([old], arguments=["resume", old.id]) == [old]
    for opened in (1005, None):
        assert len(shown([old._replace(opened=opened), OURS])) == 2


@pytest.mark.parametrize(
    ("clues", "counts"),
    [
        ({}, False),
        ({"title": "docs"}, True),
        ({"footer": "  GPT-6 low · ~/web/docs"}, True),
        ({"footer": "  GPT-6 low · /home/me/\n  web/docs\n  ? for shortcuts"}, True),
        ({"footer": "  GPT-6 low · /home/me/w…"}, True),
        ({"footer": "  GPT-6 low · /home/…/app"}, False),
        ({"footer": "  GPT-6 low · ~/web", "title": "docs"}, False),
    ],
)
def test_another_folders_conversation_counts_only_if_the_pane_shows_that_folder(clues, counts):
    abroad = thread(1005, folder="/home/me/web/docs")
    assert (abroad in shown([OURS, abroad], **clues)) is counts


def test_a_subagent_is_not_what_a_pane_shows():
    assert shown([OURS, thread(1005, parent=OURS.id), thread(1006, parent="")]) == [OURS]


@pytest.mark.parametrize(
    ("others", "left"),
    [
        ([1019, 1029], 1),
        ([900, 1019, 1029], 1),
        ([1029], 2),  # The second may have followed a /new in this pane.
        ([1019], 3),  # Either of the two later ones may be the other Codex's.
        ([1019, 1029, 1035], 3),  # One of them shows nothing, so the count proves nothing.
        ([1000.5, 1019, 1029], 3),  # Nothing would be left for this pane.
    ],
)
def test_later_codexes_take_the_later_conversations_if_the_numbers_agree(others, left):
    threads = [OURS, THEIRS, thread(1030)]
    assert shown(threads, others) == threads[:left]


def test_an_id_of_another_version_tells_no_time():
    odd = Thread("ffffffff-ffff-4fff-8fff-ffffffffffff")
    assert shown([OURS, odd], last_key=1010) == [OURS, odd]
