"""A line that was submitted after the agent's exit is found, and a tall prompt is not one."""

import pytest

from paneproof.dispatch.checks.screen import find_second_prompt
from paneproof.screen.launch_line import find_launch

RIGHT = " " * 40 + "~/src"


@pytest.mark.parametrize(
    ("before", "after", "row"),
    [
        ("$ ", "$ ", None),
        ("$ ", "$ make", None),
        ("Last login: Mon\n$ ", "hook: no such file\nhook: no such file\n$ ", None),
        ("$ ", "$ \n$ ", 1),
        ("$ ", "\n$ ls\na  b\n$ ", 2),
        ("src on main\n❯ ", "src on main took 4s\n❯ ", None),
        ("src on main\n❯ ", "src on main took 4s\n❯ \nsrc on main\n❯ ", 2),
        ("in src\n◎ ", "in src\n◄ 3s ○ ls\na  b\nin src\n◎ ", 2),
        # A prompt that was drawn twice leaves a copy above the launch line.
        (f"%{RIGHT}\n(main) % ", f"(main) [1] %{RIGHT}\n(main) [1] %{RIGHT}", 1),
        ("ann in src on main ❯\nann in src on main ❯ ", "ann in src on main ❯\n" * 2, 1),
    ],
)
def test_the_row_of_the_second_prompt(before, after, row):
    launch = find_launch(f"{before}codex -m small\n", "codex")
    assert find_second_prompt(launch, f"timed out\n{after}", 1) == row
