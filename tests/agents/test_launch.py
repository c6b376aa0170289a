"""What an archive keeps of a launch, and what a restore makes of that."""

import os

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from paneproof import agents
from paneproof.agents.launch import ArchivedLaunch, Hidden, Launch, Option
from paneproof.executor.launch import _launcher_words, _with_paths_as_meant
from paneproof.panes.way_back import _escaped, _unescaped

SECRET = "made-up-secret"


def options(line, kind="claude"):
    return agents.resumer(kind).repeated(line.split())


def archived(line="", kind="claude", salt="salt", **variables):
    launch = Launch(kind, (kind,), tuple(options(line, kind)), {"PATH": "/bin", **variables}, "/")
    return ArchivedLaunch.of(launch, salt)


@pytest.mark.parametrize(
    ("kind", "line"),
    [
        ("claude", f"--system-prompt {SECRET} {SECRET}"),
        ("claude", f'--settings={{"key":"{SECRET}"}} -- --{SECRET}'),
        ("claude", f"--a-later-option {SECRET} --another={SECRET} -z{SECRET}"),
        ("codex", f"-c mcp_servers.notes.env.KEY={SECRET} {SECRET}"),
    ],
)
def test_no_secret_and_no_prompt_is_archived(kind, line):
    kept = archived(line, kind, GITHUB_TOKEN=SECRET, HTTPS_PROXY=f"http://me:{SECRET}@proxy")
    assert SECRET.encode() not in msgspec.json.encode(kept)
    assert Hidden in map(type, kept.options)


def test_equal_values_have_unequal_digests_under_other_names_and_salts():
    one, other = (archived(salt=salt, A="1", B="1").hidden_variables for salt in ("one", "other"))
    assert len({*one.values(), *other.values()}) == 4


def test_a_hidden_option_needs_its_own_value_and_keeps_its_turn():
    was = archived("-c a.key=1 -m gpt -c a.key=2", "codex")
    whole, spare = was.options_with(options("-c a.key=2 -m gpt --search -c a.key=1", "codex"))
    assert (whole, spare) == (
        options("-c a.key=1 -m gpt -c a.key=2", "codex"),
        [Option("--search")],
    )
    whole, _ = was.options_with(options("-c a.key=1 -c a.key=1", "codex"))
    assert list(map(type, whole)) == [Option, Option, Hidden]


def test_an_unknown_option_must_be_given_again_since_a_prompt_may_follow_it():
    was = archived("--later Fix")
    assert was.options == (Hidden("--later", "--later", None),)
    assert was.options_with(options("--later"))[0] == [Option("--later")]


@pytest.mark.parametrize("kind", list(filter(agents.is_provable, agents.KINDS)))
def test_an_unknown_option_that_was_given_again_reaches_the_agent(kind):
    launch = Launch(kind, (kind,), tuple(options("--later value", kind)), {}, "/")
    assert "--later value" in " ".join(launch.command(["an-id"])).replace("=", " ")


def test_switches_can_share_a_dash():
    assert options("-cn work") == [Option("--name", ("work",))]


def test_each_variable_comes_from_where_it_is_as_it_was_and_none_is_added():
    was = archived(AWS_PROFILE="audit", A="1", B="2", C="3", D="4", TMUX_PANE="%1")
    pane = {"PATH": "/new", "A": "1", "B": "0", "C": "0", "TMUX_PANE": "%9"}
    added = dict.fromkeys(["https_proxy", "GH_TOKEN", "SSH_AUTH_SOCK", "VIRTUAL_ENV"], "new")
    variables, changes = was.variables_from(pane | added, {"A": "0", "B": "2", "OTHER": "caller's"})
    assert variables == pane | {"PATH": "/bin", "AWS_PROFILE": "audit", "B": "2"}
    assert changes == {"C": "different", "D": "missing", "https_proxy": "added"}


def test_a_relative_path_means_the_folder_in_which_the_agent_started(tmp_path):
    (moved := tmp_path / "worktree").mkdir()
    for path in (tmp_path / "deny.json", moved / "deny.json", tmp_path / "plan", tmp_path / "lib"):
        path.touch()
    line = "--settings {0}deny.json --permission-mode plan --add-dir {0}lib ../elsewhere"
    launch = Launch("claude", (), (*options(line.format("")),), {"PWD": str(tmp_path)}, str(moved))
    (moved / ".git").touch()
    assert _with_paths_as_meant(launch, []).options[0] == launch.options[0]  # The two are alike.
    (moved / "deny.json").write_text("edited")
    assert "--settings is a relative path" in _with_paths_as_meant(launch, []).reason
    under_a_shell = _with_paths_as_meant(launch, [str(tmp_path.resolve())])
    assert list(under_a_shell.options) == options(line.format(f"{tmp_path}/"))


@pytest.mark.parametrize(
    ("argv", "arguments", "words"),
    [
        ("node /bin/codex -m gpt", "-m gpt", "node /bin/codex"),
        ("timeout 8h codex", "", "timeout 8h codex"),
        ("sh -c codex", "", None),  # More words would not reach the agent.
        ("sh /bin/codex", "--search", None),  # The shim added an option.
        ("sh /bin/codex work -m gpt", "-m gpt", None),  # The shim took one for itself.
        (f"systemd-inhibit --why=https://me:{SECRET}@host codex", "", None),
    ],
)
def test_a_launcher_is_part_of_the_launch_only_if_it_passes_its_arguments_on(
    argv, arguments, words
):
    assert _launcher_words(argv.split(), arguments.split(), "codex") == (words and words.split())


@given(st.lists(st.sampled_from([b"%", b"E9", b"25", b"\xe9", b"\xc3\xa9", b"\xc3", b"a"])))
def test_any_path_can_be_saved_as_json_and_read_back(parts):
    path = os.fsdecode(b"".join(parts))
    assert _unescaped(msgspec.json.decode(msgspec.json.encode(_escaped(path)))) == path
