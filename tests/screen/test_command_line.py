"""An empty command line is recognised, and nothing else is ever taken for one."""

import json
import random
from pathlib import Path

import pytest

from paneproof.core.model import Cursor
from paneproof.screen.command_line import CommandLine, read_command_line
from paneproof.screen.escapes import strip
from paneproof.screen.flat import width
from paneproof.screen.launch_line import find_launch

EMPTY, TYPED, UNCLEAR = CommandLine.EMPTY, CommandLine.TYPED, CommandLine.UNCLEAR
# Screens of real shells in tmux and Herdr. `reading` is a line editor that takes no new command.
RECORDED = json.loads((Path(__file__).parent / "data/command_lines.json").read_text())
ARROW = "\x1b[1;32m➜\x1b[0m  \x1b[36mproject\x1b[0m "
DEBIAN = "\x1b[1;32mann@box\x1b[0m:\x1b[1;34m~/src\x1b[0m$ "
PROMPTS = [
    "$ ",
    "# ",
    "❯ ",
    "bash-5.2# ",
    "box% ",
    "~/src % ",
    "ann@box:~/src$ ",
    "[ann@box src]$ ",
    "box:src ann$ ",
    "ann@box src % ",
    "root@box ~ # ",
    "(venv) ann@box:~$ ",
    "\x1b[92mann\x1b[0m@box \x1b[32m~/src\x1b[0m (main)> ",
    "\x1b[1;36msrc\x1b[0m on \x1b[1;35mmain\x1b[0m\n\x1b[1;32m❯\x1b[0m ",
    "\x1b[30;44m ~/src \x1b[34;49m\ue0b0\x1b[0m ",
    ARROW,
    DEBIAN,
]


def recorded(*truths):
    return [
        pytest.param(
            seen["screen"],
            Cursor(*seen["cursor"]) if "cursor" in seen else None,
            id=f"{name} ({server})",
        )
        for name, case in RECORDED.items()
        for server, seen in case.items()
        if case["truth"] in truths and server != "truth"
    ]


def after_failure(launch_prompt, last):
    screen = f"{launch_prompt}codex -m small\nError: account/read failed: timed out\n{last}"
    return read_command_line(screen, launch=find_launch(screen, "codex"))


@pytest.mark.parametrize(("screen", "cursor"), recorded("empty"))
def test_a_real_empty_line(screen, cursor):
    assert read_command_line(screen, cursor) is EMPTY


@pytest.mark.parametrize(("screen", "cursor"), recorded("typed", "reading"))
def test_a_real_line_that_is_not_empty(screen, cursor):
    assert read_command_line(screen, cursor) is not EMPTY


@pytest.mark.parametrize("above", ["", "Last login: Mon\n", "{}ls\na  b\n", "{}\n", "{}cd /\n"])
@pytest.mark.parametrize("prompt", PROMPTS)
def test_a_common_prompt(prompt, above):
    screen = above.format(prompt) + prompt
    assert read_command_line(screen) is EMPTY
    assert read_command_line(screen + "git status") is TYPED


@pytest.mark.parametrize("prompt", PROMPTS)
def test_nothing_typed_at_a_common_prompt_leaves_it_empty(prompt):
    chance = random.Random(prompt)
    pieces = [*"$#%>|;&'\"()[]~/.-=:é字", " ", " ", " ", "    ", "ls", "echo ", "42", "$ ", "> "]
    for _ in range(400):
        typed = "".join(chance.choices(pieces, k=chance.randint(1, 6)))
        above = chance.choice(["", f"{prompt}ls\na  b\n"])
        if typed.strip():
            assert read_command_line(above + prompt + typed) is not EMPTY, typed


def test_an_earlier_prompt_settles_whether_a_last_sign_was_typed():
    start = "\x1b[34m~/src\x1b[0m "
    assert read_command_line(f"{start}$ ") is UNCLEAR
    assert read_command_line(f"{start}$ seq 99\n" + "1\n" * 99 + f"{start}$ ") is EMPTY
    assert read_command_line(f"{start}ls\n{start}$ ") is UNCLEAR


@pytest.mark.parametrize("typed", ["ls", "42 ", "# ", "$ ", ">", "~/src ❯ ", "cat > "])
@pytest.mark.parametrize("style", ["", "\x1b[91m"], ids=["plain", "highlighted"])
@pytest.mark.parametrize("end", ["►", ": "])
def test_a_prompt_that_ends_in_an_unusual_sign(end, style, typed):
    prompt = f"\x1b[33m~/src\x1b[0m{end}"
    assert read_command_line(prompt) is EMPTY
    assert read_command_line(prompt + style + typed) is not EMPTY


@pytest.mark.parametrize(
    "left", ["echo $ ", "\x1b[32m(\x1b[0m>", "\x1b[32m~/src(\x1b[0m# ", "\x1b[32m(\x1b[0mecho $ "]
)
def test_input_over_a_prompt_that_the_line_editor_erased(left):
    """bash does that to a prompt whose width it has miscounted."""
    assert read_command_line(left) is not EMPTY
    assert after_failure("~/src> ", "# ") is not EMPTY


@pytest.mark.parametrize("prompt", ["$", "❯"])
def test_highlighted_input_at_a_prompt_of_one_character(prompt):
    assert read_command_line(prompt) is EMPTY
    assert read_command_line(f"{prompt}\x1b[32mls\x1b[0m ") is TYPED


def test_a_continuation_under_a_prompt_with_no_space():
    assert read_command_line("~/src>echo 'a\n> ^C\n~/src>echo one |\n> ") is UNCLEAR


@pytest.mark.parametrize("prompt", [ARROW, "\x1b[32msrc\x1b[0m ) "])
def test_a_plain_command_with_coloured_arguments(prompt):
    assert read_command_line(f"{prompt}echo \x1b[36mone\x1b[0m ") is not EMPTY


@pytest.mark.parametrize(
    ("cursor", "answer"),
    [(Cursor(2, 1, 80), EMPTY), (Cursor(0, 0, 80), UNCLEAR), (Cursor(2, 2, 80), UNCLEAR)],
)
def test_the_cursor_must_be_on_the_prompts_row(cursor, answer):
    assert read_command_line("one\n$ \n\n", cursor) is answer


@pytest.mark.parametrize("cursor", [None, Cursor(2, 0, 40)])
def test_indented_text_is_no_part_of_a_right_hand_prompt(cursor):
    above = "$ ls".ljust(34) + "09:41\n"
    assert read_command_line(above + "$".ljust(34) + "09:42", cursor) is EMPTY
    indented = "$".ljust(22) + "make".ljust(12) + "09:42"
    assert read_command_line(above + indented, cursor) is not EMPTY


@pytest.mark.parametrize("screen", ["", "\n\n", "\x1b[0m \n", "$ \x1bP", "$ l\b"])
def test_a_screen_that_cannot_be_read(screen):
    assert read_command_line(screen) is UNCLEAR


@pytest.mark.parametrize("typed", ["ls|wc", "https://example.invalid/a", "^[[A", ";5~", "42", "$"])
def test_text_after_a_saved_prompt_with_no_sigil(typed):
    assert after_failure("➜  project ", "➜  project") is EMPTY
    assert after_failure("➜  project ", f"➜  project {typed}") is TYPED


@pytest.mark.parametrize("typed", ["git commit -m wip", "make", "ls|wc"])
def test_text_after_a_prompt_that_the_failure_replaced(typed):
    assert after_failure("$ ", "FAILED(1)") is UNCLEAR
    assert after_failure("$ ", f"FAILED(1) {typed}") is TYPED


@pytest.mark.parametrize("last", ["FAILED(1) echo $", "FAILED(1) echo $ ", "╰─ ~/src $", "$$"])
def test_input_that_ends_like_the_launch_prompt(last):
    assert after_failure("$ ", last) is not EMPTY


def test_a_status_after_a_prompt_with_no_sigil_may_have_been_typed():
    assert after_failure("➜  project ", "➜  project [1]") is UNCLEAR


def test_the_launch_line_shows_that_a_plain_arrow_is_the_prompt():
    assert read_command_line("> ") is UNCLEAR
    assert after_failure("> ", "> ") is EMPTY


def test_noise_gets_an_answer():
    chance = random.Random(1)
    pieces = [*"$#%>❯'\"(|\\ \n\r\t\x0e\x0f\x1b\xa0\u200b字á", " " * 13, "read", "codex -m", "1"]
    pieces += [f"\x1b[{code}m" for code in ("0", "2", "7", "32", "1;31", "38;5", "44")]
    answers = set()
    for _ in range(6000):
        screen = "".join(chance.choices(pieces, k=chance.randint(0, 14)))
        cursor = chance.choice([None, Cursor(*(chance.randint(0, top) for top in (20, 2, 20)))])
        launch = find_launch(chance.choice([screen, "", "$ codex -m"]), "codex")
        answers.add(read_command_line(screen, cursor, launch))
    assert answers == set(CommandLine)


def test_only_the_tail_is_read():
    """The code at the top would be refused if it were read."""
    assert read_command_line("\x1bP\n" + "output\n" * 50_000 + DEBIAN) is EMPTY


@pytest.mark.parametrize("size", [500, 30_000, 5_000_000])
@pytest.mark.parametrize("piece", ["$ ", " x", "❯ ", "%" + " " * 12])
def test_a_huge_line_is_not_empty(piece, size):
    assert read_command_line("$ " + piece * (size // len(piece)) + "$ ") is not EMPTY


CLEAN_ARROW = f"{ARROW}\x1b[1;34mgit:(\x1b[31mmain\x1b[34m)\x1b[0m "
CHEVRON = "\x1b[32m❯\x1b[0m "
OUTPUT = [
    "## \x1b[32mmain\x1b[0m\n",
    '  (use "git add <file>..." to update what will be committed)\n\t\x1b[31mmodified: a\x1b[0m\n',
    "\x1b[32m3\x1b[36m:\x1b[0m    if \x1b[1;31mtax\x1b[0m > max(\n\x1b[32m9\x1b[0m: done\n",
    "# Don't round\n    return (\n",
    "\x1b[32m" + "=" * 80 + "\x1b[0m\n",
]


@pytest.mark.parametrize("output", OUTPUT)
@pytest.mark.parametrize("prompt", [CLEAN_ARROW, CHEVRON, DEBIAN])
def test_output_is_no_unfinished_command(prompt, output):
    screen = f"{prompt}git status\n{output * 20}{prompt}"
    assert read_command_line(screen) is EMPTY
    assert read_command_line(screen, Cursor(width(strip(prompt)), 0, 80)) is EMPTY
    assert read_command_line(screen + "make") is TYPED


@pytest.mark.parametrize("opening", ["echo 'one", "cat <<END\none\ntwo"], ids=["typed", "pasted"])
@pytest.mark.parametrize("second", ["> ", "quote> ", "\x1b[90m∙\x1b[0m ", "\x1b[90m.\x1b[0m "])
def test_a_continuation_prompt_does_not_become_the_main_one_by_use(second, opening):
    finished = f"{CHEVRON}echo 'a\n{second}b'\na\nb\n{CHEVRON}ls -A\n.env\na.py\n.git\n"
    assert read_command_line(finished + CHEVRON) is EMPTY
    assert read_command_line(f"{finished}{CHEVRON}{opening}\n{second}") is not EMPTY


@pytest.mark.parametrize("joint", ["", "\n"], ids=["joined by tmux", "broken by the shell"])
@pytest.mark.parametrize(
    ("prompt", "last_row", "is_empty"),
    [
        (DEBIAN, DEBIAN, True),
        (CHEVRON, CHEVRON, True),
        ("ann@box:~$ ", "ann@box:/tmp$ ", True),
        (DEBIAN, "ann@box:~/src$ ", False),
        ("ann@box:~$ ", "ann@box:~$ ls", False),
        ("ann@box:~$ ", "foo$ ", False),
        ("$ ", "$ ", False),
    ],
)
def test_the_row_after_a_command_that_fills_its_own(prompt, last_row, is_empty, joint):
    command = prompt + "true ".ljust(40 - len(strip(prompt)), "x")
    cursor = Cursor(len(strip(last_row)), 0, 40)
    assert (read_command_line(command + joint + last_row, cursor) is EMPTY) == is_empty


def test_a_dollar_that_fish_marks_as_an_error_is_input():
    typed = "\x1b[34mgrep\x1b[0m \x1b[36mend\x1b[91m$\x1b[0m "
    assert read_command_line(f"\x1b[1;33m~/src≻\x1b[0m {typed}") is not EMPTY


def test_a_c1_character_is_not_seen():
    assert read_command_line("a\x85b\n\x9c$ ") is EMPTY
    assert read_command_line("$ \x9b31m") is not EMPTY


@pytest.mark.parametrize(
    "screen",
    [
        "\x1b[92mann\x1b[0m@box:\x1b[34m~/src\x1b[0m#\x1b[91m[A[B;5~ ",
        f'{CHEVRON}\x1b[32mecho\x1b[0m \x1b[33m"one\ntwo\n$ \x1b[0m  ',
        '\x1b[36m`--\x1b[0m# ls\na\n\x1b[36m`--\x1b[0m# echo "one\ntwo\n\x1b[36m`-\x1b[0mdquote> ',
    ],
    ids=["key codes", "a sign in an open quote", "a continuation that starts as the prompt does"],
)
def test_input_that_is_drawn_like_a_prompt(screen):
    assert read_command_line(screen) is not EMPTY
