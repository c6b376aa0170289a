"""An idle shell closes. Whatever runs in one, waits in one or is typed in one keeps it open."""

import os
import shutil
import sys

import pytest

from rig import Tmux, lives
from scene import run

each_shell = pytest.mark.parametrize("shell", ["bash", "zsh", "fish"])


@each_shell
def test_an_idle_shell_closes_and_its_output_can_be_read_later(stage, server, shell):
    desk = stage(server, shell=shell)
    pane = desk.shell("seq 101 300", "printf '\\033[31mred\\033[0m é\\n'")
    pid = pane.pid
    assert desk.checked(pane)["occupant"] == shell
    receipt = desk.pane_closed(pane)
    rows = run("closed", receipt).stdout.split("\n")
    assert {"101", "300", "red é"} <= set(rows)
    assert (lives(pid), [each["receipt"] for each in desk.receipts()]) == (False, [receipt])


JOBS = {
    "foreground": ("sleep 600", "PP513", "It is running sleep (pid"),
    "background": ("sleep 600 &", "PP515", "It also holds sleep (pid"),
    "disowned": ("nohup sleep 600 >/dev/null 2>&1 & disown", "PP515", "sleep (pid"),
    "orphaned": ("(cd /; sleep 600 &)", "PP515", "sleep (pid"),
    "in a pipeline": ("sleep 600 | cat", "PP513", "It is running"),
    "in a script": ("bash -c 'sleep 600; true'", "PP513", "It is running bash (pid"),
    "under a launcher": ("timeout 900 sleep 600", "PP513", "It is running sleep (pid"),
    "in the root's place": ("exec sleep 600", "PP514", "It is running sleep (pid"),
}


@pytest.mark.parametrize("case", JOBS)
def test_a_job_is_named(desk, case):
    line, code, words = JOBS[case]
    pane = desk.shell()
    pane.submit(line)
    job = desk.await_process(pane, "sleep")
    codes, reasons = desk.pane_preserved(pane)
    assert (code in codes, words in reasons, lives(job.pid)) == (True, True, True), reasons


@each_shell
def test_a_stopped_job_is_named(stage, server, shell):
    desk = stage(server, shell=shell)
    pane = desk.shell()
    pane.submit("sleep 600")
    job = desk.await_process(pane, "sleep")
    desk.server.wait_for(lambda: os.getpgid(job.pid) == job.pid)
    pane.press("ctrl+z")
    desk.server.wait_for(lambda: job.status() == "stopped")
    pane.await_prompt()
    assert desk.pane_preserved(pane) == (
        ["PP515"],
        f"It also holds sleep (pid {job.pid}, stopped).",
    )


def test_a_child_in_a_session_of_its_own_is_work(desk):
    pane = desk.shell()
    code = "import os, time; os.fork() or (os.setsid(), os.execvp('sleep', ['sleep', '600'])); "
    pane.submit(f'{sys.executable} -c "{code}time.sleep(600)" &')
    job = desk.await_process(pane, "sleep")
    assert f"sleep (pid {job.pid})" in desk.pane_preserved(pane)[1]


def test_an_orphaned_subshell_in_the_root_folder_is_no_prompt_helper(desk):
    pane = desk.shell("mkfifo wait", "( (cd /; read <~/wait; echo done) & )", "clear")
    assert desk.pane_preserved(pane)[0] == ["PP515"]


@pytest.mark.parametrize(
    ("shell", "line", "shows", "code"),
    [
        ("bash", "echo asking; read answer", "asking\n", "PP516"),
        ("bash", "echo asking; read -p '$ ' answer", "asking\n$", "PP516"),
        ("bash", "read -e -p 'Name: ' answer", "\nName:", "PP309"),
        ("bash", "echo spinning; while :; do :; done", "\nspinning", "PP516"),
        ("bash", "printf '\\n$ '; while :; do :; done", "done\n\n$", "PP516"),
        ("bash", "cat <<END", "\n>", "PP308"),
        ("bash", "echo 'open", "\n>", "PP308"),
        ("bash", "for x in 1 2; do", "\n>", "PP308"),
        ("zsh", "cat <<END", "heredoc>", "PP308"),
        ("zsh", "x=kept; vared x", "\nkept", "PP309"),
        ("zsh", "echo asking; read answer", "asking\n", "PP516"),
        ("fish", "read answer", "read>", "PP309"),
        ("fish", "for x in 1 2", "for x in 1 2", "PP308"),
    ],
)
def test_a_shell_that_is_busy_by_itself_is_preserved(stage, server, shell, line, shows, code):
    desk = stage(server, shell=shell)
    pane = desk.shell()
    pane.submit(line)
    pane.await_screen(lambda screen: shows in f"{screen}\n")
    codes = desk.pane_preserved(pane)[0]
    # Whether an odd last line is typed text or only unclear, it is never taken for empty.
    assert codes == [code] or {code, *codes} == {"PP308", "PP309"}


@each_shell
@pytest.mark.parametrize("text", ["git commit -m wip", "x", "7", "$", "echo $"])
def test_a_half_typed_line_is_preserved(stage, server, shell, text):
    desk = stage(server, shell=shell)
    pane = desk.shell("true")
    pane.type(text)
    pane.await_screen(lambda screen: screen.rpartition("\n")[2].startswith(f"$ {text}"))
    assert desk.pane_preserved(pane)[0] in (["PP308"], ["PP309"])


@each_shell
def test_text_to_the_right_of_the_cursor_is_typed_too(stage, server, shell):
    desk = stage(server, shell=shell)
    pane = desk.shell()
    pane.draft("make deploy")
    pane.press("ctrl+a")
    assert desk.pane_preserved(pane)[0] == ["PP308"]


def test_a_finished_command_with_nested_brackets_is_not_taken_for_an_open_one(desk):
    desk.pane_closed(desk.shell("x=$(echo $(echo $((1 + 2))))"))


def test_a_line_that_was_erased_is_empty(desk):
    pane = desk.shell("true")
    pane.draft("rm -rf build")
    pane.press("ctrl+u")
    pane.await_prompt()
    desk.pane_closed(pane)


@pytest.mark.parametrize(
    ("name", "sort"),
    [("vim", "an editor"), ("ssh", "a remote session"), ("python3", "an interpreter")],
)
def test_another_program_is_named_even_if_it_shows_a_shells_prompt(desk, name, sort):
    shutil.copy(shutil.which("cat"), desk.server.home / name)
    pane = desk.shell()
    pane.submit(f"printf '$ '; ./{name}")
    process = desk.await_process(pane, name)
    assert desk.pane_preserved(pane) == (
        ["PP513"],
        f"It is running {sort}, {name} (pid {process.pid}).",
    )


def test_a_real_interpreter_is_preserved(desk):
    pane = desk.shell()
    pane.submit(f"{sys.executable} -q")
    pane.await_text(">>>")
    assert "an interpreter" in desk.pane_preserved(pane)[1]


def test_a_shell_whose_line_we_cannot_read_is_preserved(desk):
    pane = desk.shell()
    pane.submit("PS1='$ ' dash")
    desk.await_process(pane, "dash")
    assert desk.pane_preserved(pane)[0] == ["PP514"]


def test_a_nested_shell_is_judged_by_the_innermost_one(desk):
    pane = desk.shell("zsh", "bash")
    assert desk.checked(pane)["occupant"] == "bash"
    pane.draft("make")
    assert desk.pane_preserved(pane)[0] == ["PP308"]
    pane.press("ctrl+u")
    pane.await_prompt()
    inner = desk.await_process(pane, "zsh")
    desk.pane_closed(pane)
    assert not lives(inner.pid)


def test_a_job_of_an_outer_shell_counts(desk):
    pane = desk.shell("sleep 600 &", "zsh")
    assert desk.pane_preserved(pane)[0] == ["PP515"]


@pytest.mark.parametrize(
    ("script", "verdict"),
    [
        ("cd /tmp && bash", "closable"),
        ("bash; make deploy", "preserved"),
        ("exec bash deploy.sh -c prod", "preserved"),
        (". ./deploy.sh && true", "preserved"),
        (". ./deploy.sh; exec bash", "preserved"),
    ],
)
def test_a_script_around_a_shell_must_have_nothing_left_to_run(stage, script, verdict):
    desk = stage(Tmux)
    (desk.server.home / "deploy.sh").write_text("bash\nmake deploy\n")
    pane = desk.server.open(command=["sh", "-c", script])
    pane.await_prompt()
    assert desk.checked(pane)["verdict"] == verdict


@pytest.mark.parametrize("line", ["bash -C job.sh", "zsh -O job.sh", "bash < job.sh"])
def test_a_shell_that_runs_a_script_is_not_an_interactive_one(tmux, line):
    (tmux.server.home / "job.sh").write_text("bash </dev/tty\nmake deploy\n")
    assert "PP513" in tmux.pane_preserved(tmux.shell(line))[0]


@pytest.mark.parametrize(
    "line", ["zsh; make deploy", "bash --rcfile ~/.bashrc && make deploy", "bash 2>&1; make"]
)
def test_a_command_that_waits_behind_a_nested_shell_is_work(desk, line):
    pane = desk.shell(line)
    assert desk.pane_preserved(pane)[0] == ["PP805"]


def test_an_old_line_that_only_quotes_such_a_list_is_no_work(desk):
    desk.pane_closed(desk.shell(": 'bash; ls'", "bash"))


def test_a_command_that_zsh_has_scheduled_is_work(stage, server):
    desk = stage(server, shell="zsh")
    pane = desk.shell("sched +00:30 touch deployed")
    assert desk.pane_preserved(pane)[0] == ["PP805"]
    pane.run("sched -1; clear; printf '\\033[3J'")
    desk.pane_closed(pane)


def test_an_agent_that_has_exited_leaves_an_ordinary_shell(desk):
    pane = desk.shell()
    pane.launch("codex")
    pane.press("ctrl+c")
    pane.await_prompt()
    desk.pane_closed(pane)


def test_a_draft_that_an_agent_left_behind_is_preserved(desk):
    pane = desk.shell("printf 'Unsent %s:\\nFix the build\\n' draft")
    assert desk.pane_preserved(pane)[0] == ["PP806"]
    pane.run("clear; printf '\\033[3J'")
    desk.pane_closed(pane)
