"""Under any prompt, an untouched shell is accepted, and a typed or submitted line is not."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from paneproof.core.model import File
from paneproof.dispatch.checks.screen import failure_in, use_of_shell
from scene import DATA, load

FAILURE = f"""codex -m small

Unsent draft:
Review it. Launch metadata: model=small, effort=none, prompt_hash={"0" * 64}. Go.

Error: account/read failed: timed out (code -32603)
"""
RIGHT = " " * 40 + "main 09:41"

# Each prompt at the launch, after the failure, and after a command that went well.
PROMPTS = {
    "plain": ("$ ", "$ ", "$ "),
    "no-blank": ("box:~/src#", "box:~/src[1]#", "box:/usr#"),
    "status-first": ("9:41% ", "(1)9:42% ", "9:43% "),
    "status-inside": ("{ann|src}+> ", "{ann|src}!> ", "{ann|src}+> "),
    "status-last": (" ann ▶ src ▶ ", " ann ▶ src ▶ 1 ▶ ", " ann ▶ src ▶ "),
    "duration-and-swap": ("ann src ● ", "took 4s ann src ◌ ", "ann src ● "),
    "swapped-sign": ("λ ", "✗ ", "λ "),
    "ends-in-folder": ("» src ", "» src ", "» usr "),
    "wide-gap": ("ann at box in /srv/team/src   ", "ann at box in /srv/team/src  1   ", "usr   "),
    "like-rows": ("┌(ann)-(9:41)-\n└(src)- ", "┌(ann)-(9:42)-\n└(src)- ", "┌(ann)-(9:43)-\n└(/)- "),
    "same-sign-above": ("# ann at box in src\n# ", "# ann at box in src [1]\n# ", "# ann\n# "),
    "transient": ("❯ ", "╭─ ~/src\n╰─ ", "╭─ ~/src\n╰─ "),
}


def verdict(text):
    failure = failure_in(File("pane.txt", text.encode(), 0), "pane.txt")
    refusal = use_of_shell(failure, text, "pane.txt")
    return refusal and refusal.rule.code


@pytest.mark.parametrize("form", ["visible", "unwrapped_ansi"])
@pytest.mark.parametrize("path", sorted(DATA.glob("prompts/*.json")), ids=lambda path: path.stem)
def test_a_capture_from_the_real_herdr(path, form):
    verdicts = {state: verdict(reads[form]) for state, reads in load(path).items()}
    assert verdicts == {"untouched": None, "half_typed": "PP308", "used": "PP307"}


@pytest.mark.parametrize("right", ["", RIGHT], ids=["left-only", "right-too"])
@pytest.mark.parametrize("name", PROMPTS)
def test_a_kind_of_prompt(name, right):
    launch, failed, later = PROMPTS[name]
    left_behind = launch if name == "transient" else failed
    assert verdict(f"{launch}{FAILURE}{failed}{right}") is None
    assert verdict(f"{launch}{FAILURE}{failed}make{right}") == "PP308"
    assert verdict(f"{launch}{FAILURE}{left_behind}cd /usr{right}\n{later}{right}") == "PP307"


@pytest.mark.parametrize(
    ("launch", "failed"),
    [
        ("[main][/srv/team/src]$ ", "[took 4s][1][main][/srv/team/s\nrc]$ "),
        ("ann in src on main ❯ ", "ann in src on main took 4s\n ❯ "),
    ],
)
def test_a_prompt_that_the_terminal_wrapped(launch, failed):
    assert verdict(launch + FAILURE + failed) is None
    assert verdict(launch + FAILURE + failed + "make") in ("PP307", "PP308")


def test_a_right_hand_prompt_pushed_onto_a_row_of_its_own():
    assert verdict(f"ann in src »\n {FAILURE}ann in src »\n{RIGHT}") is None


def test_the_launch_line_out_of_view():
    failure = FAILURE.partition("\n")[2]
    ends = ["box$ ", "box$ make", "box$ make\nbox$ "]
    assert [verdict(failure + end) for end in ends] == [None, "PP308", "PP307"]


@pytest.mark.parametrize("blanks", [2, 4, 8])
def test_an_indented_command_is_not_a_right_hand_prompt(blanks):
    prompt = "root@vm:/srv/team/project# "
    assert verdict(f"{prompt}{FAILURE}{prompt}{' ' * blanks}make deploy ENV=prod") == "PP308"


def test_text_at_a_prompt_that_is_unlike_its_transient_form():
    assert verdict(f"❯ {FAILURE}project on main > ") is None
    assert verdict(f"❯ {FAILURE}project on main > git commit -m wip") == "PP308"


@pytest.mark.parametrize(
    ("prompt", "launch"),
    [
        ("$ ", "$ codex --add-dir /src/codex -m small"),
        ("$ ", "$ codex -m small\nWARNING: run codex --help for more"),
        ("$ ", "Welcome. Try codex --help\n$ codex -m small"),
        ("me ~/src/codex - main $ ", "me ~/src/codex - main $ codex -m small"),
    ],
)
def test_another_mention_of_codex_is_not_a_launch(prompt, launch):
    screen = FAILURE.replace("codex -m small", launch) + prompt
    assert (verdict(screen), verdict(screen + "make")) == (None, "PP308")


def test_a_draft_ends_at_the_first_error():
    first = FAILURE.replace("account/read", "thread/start")
    screen = f"$ {first}$ mysql -phunter2\n$ {FAILURE}$ "
    refusal = failure_in(File("pane.txt", screen.encode(), 0), "pane.txt")
    assert refusal.rule.code == "PP306"
    assert "hunter2" not in refusal.message


def test_a_second_launch():
    assert verdict(f"$ codex -m small\n$ {FAILURE}$ ") == "PP307"
    assert verdict(f"$ {FAILURE}$ {FAILURE}$ ") == "PP307"


@given(
    st.from_regex(r"[a-z0-9@:~/()\[\] ]{0,25}[$%#>❯] ", fullmatch=True).filter(
        lambda prompt: "   " not in prompt
    ),
    st.from_regex(r"[a-z]{1,8}( [-a-z/]{1,8}){0,2}", fullmatch=True),
)
def test_any_prompt_that_ends_in_a_sigil(prompt, command):
    start = prompt + FAILURE + prompt
    assert verdict(start) is None
    assert verdict(start + command) == "PP308"
    assert verdict(f"{start}{command}\n{prompt}") == "PP307"
