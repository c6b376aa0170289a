"""What every private server offers, be it tmux or Herdr: a home, a shell, agents and panes."""

import abc
import contextlib
import json
import os
import shutil
import subprocess
import sys
import termios
import time
from pathlib import Path

from . import processes, shells
from .agent.behaviour import CHOICES
from .install import install_agent
from .isolation import short_folder
from .mock.accounts import SIGN_INS, Account
from .mock.backend import Backend
from .pane import PROMPT, Pane

_HERE = Path(__file__).parent


class StagingTimeout(TimeoutError):
    """A program did not reach the state that a test needs before it can begin."""


class Server(abc.ABC):
    """A context manager. Leaving it ends every process that the server or a pane started.

    `rc` is start-up text for each pane's shell, and `env` is added to its environment. `project`
    names the git repository in which agents work.

    `codex`, `claude` and `grok` on a pane's PATH are stand-ins. Given the path of a real `codex`,
    `claude`, `opencode` or `copilot` under that keyword, the server runs it offline, beside a mock
    that `backend` controls. `trusted` says whether it trusts the project. Codex has a model only
    with `sign_in="api"`. The others have an API key, unless `sign_in` names one of Claude's plans,
    such as "team".
    """

    socket: Path
    binary = None
    """The server's executable, unless it is a stand-in."""

    def __init__(
        self,
        root,
        *,
        shell="bash",
        cols=94,
        rows=39,
        rc="",
        env=None,
        project="project",
        trusted=True,
        sign_in="chatgpt",
        **real,
    ):
        if unknown := real.keys() - SIGN_INS.keys():
            raise TypeError(f"unknown options: {', '.join(unknown)}")
        program = required(shutil.which(shell), shell)
        self.root = root.resolve()
        self.home, self.bin = self.root / "home", self.root / "bin"
        self.cols, self.rows = cols, rows
        self.bin.mkdir(parents=True, exist_ok=True)
        self.project = make_repository(self.root / project)
        self._real = {kind: program for kind, program in real.items() if program}
        self.backend = Backend(self.root) if self._real else None
        self.env = {
            "HOME": str(self.home),
            "PATH": f"{self.bin}{os.pathsep}{os.environ.get('PATH', os.defpath)}",
            "SHELL": program,
            "LANG": "en_US.UTF-8" if sys.platform == "darwin" else "C.UTF-8",
            "BASH_SILENCE_DEPRECATION_WARNING": "1",
            **(env or {}),
        }
        shells.furnish(self.home, Path(program).name, rc, self.env["PATH"])
        self._trusted, self._sign_in = trusted, sign_in
        self._cleanup = contextlib.ExitStack()

    def __enter__(self):
        try:
            # Folders come first, so that they are removed after all that runs in them has ended.
            self.sockets = self._cleanup.enter_context(short_folder())
            self.env["TMUX_TMPDIR"] = str(self.sockets)
            self._install_agents()
            self.env |= self._cleanup.enter_context(processes.family())
            self._start()
        except BaseException:
            self._cleanup.close()
            raise
        return self

    def __exit__(self, *_):
        self._cleanup.close()

    def open(self, *, cwd=None, name=None, command=None, env=None, prompt=PROMPT):
        """Open a pane, and return it once its shell shows a prompt that ends in `prompt`.

        With `command`, a list of words, that program is the pane's root and is not waited for.
        """
        words = command and [str(word) for word in command]
        pane = Pane(self, self._open(str(cwd or self.home), name, words, env or {}), prompt)
        if not command:
            pane.await_prompt()
        return pane

    def install(self, kind="codex", **behaviour):
        """Decide how later launches of a stand-in agent behave. `Behaviour` lists the keywords."""
        install_agent(self.bin, kind, **behaviour)

    def received(self, kind="codex"):
        """What the stand-in agents of this kind have got, as (screen, data)."""
        log = self.bin / f"{kind}.inputs"
        lines = log.read_text().splitlines() if log.exists() else []
        return [(entry["screen"], entry["data"]) for entry in map(json.loads, lines)]

    def wait_for(self, predicate, seconds=20):
        """Return the predicate's first true value, or raise `StagingTimeout`.

        Wait only for what the test stages. What paneproof says or does must be asserted.
        """
        deadline = time.monotonic() + seconds
        while not (value := predicate()):
            if time.monotonic() > deadline:
                raise StagingTimeout(f"{predicate} was still false after {seconds} s")
            time.sleep(0.02)
        return value

    def await_end(self, *ending):
        """Wait until these processes, or those with these pids, have ended."""
        self.wait_for(lambda: not any(map(processes.lives, ending)))

    @property
    @abc.abstractmethod
    def environment(self):
        """The variables that lead a program straight to this server."""

    @property
    @abc.abstractmethod
    def panes(self):
        """The ids of the open panes."""

    @abc.abstractmethod
    def tap(self):
        """A new context manager that logs a program's calls to this server, and can interfere."""

    @abc.abstractmethod
    def resize(self, cols, rows):
        """Resize every pane, as attaching a client does."""

    @abc.abstractmethod
    def restart(self):
        """Restart the server. Herdr gives its panes new shells, and tmux comes back empty."""

    @abc.abstractmethod
    def _start(self):
        """Return once the socket answers."""

    @abc.abstractmethod
    def _open(self, cwd, name, command, env):
        """Return the id of a new pane."""

    # `Pane` says what the following do.

    @abc.abstractmethod
    def screen(self, pane_id): ...

    @abc.abstractmethod
    def pid(self, pane_id): ...

    @abc.abstractmethod
    def type(self, pane_id, text): ...

    @abc.abstractmethod
    def paste(self, pane_id, text, *keys): ...

    @abc.abstractmethod
    def press(self, pane_id, *keys): ...

    @abc.abstractmethod
    def close(self, pane_id): ...

    def _install_agents(self):
        for kind in set(CHOICES["kind"]) - self._real.keys():
            self.install(kind)
        account = Account(self.home, self.project, self._trusted, self._sign_in, self._cleanup)
        for kind, program in self._real.items():
            (self.bin / kind).symlink_to(program)
            self.env |= SIGN_INS[kind](account)

    def _await_size(self, panes):
        """Wait until the programs in these panes can see the server's size."""
        self.wait_for(lambda: all(self._size(pane) == (self.rows, self.cols) for pane in panes))

    def _size(self, pane_id):
        name = subprocess.check_output(
            ["ps", "-o", "tty=", "-p", str(self.pid(pane_id))], text=True
        )
        tty = os.open(f"/dev/{name.strip()}", os.O_RDONLY | os.O_NOCTTY)
        try:
            return termios.tcgetwinsize(tty)
        finally:
            os.close(tty)

    def _supervise(self, command, answers):
        """Run the server's command under a supervisor, which is returned once `answers()`."""
        parent = [sys.executable, "-IS", _HERE / "supervisor.py"]
        if self.backend:
            privilege = ["--map-root-user"] if os.geteuid() else []
            parent = ["unshare", "--net", *privilege, *python_running("offline"), self.root]
        log = self.root / "server.log"
        with log.open("ab") as output:
            supervisor = subprocess.Popen(
                [*parent, *command],
                cwd=self.home,
                env=self.env,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                start_new_session=True,
            )
        self._cleanup.callback(_end, supervisor)
        self.wait_for(lambda: supervisor.poll() or answers())
        if supervisor.returncode:
            raise RuntimeError(f"The server did not start: {log.read_text()}")
        return supervisor


def _end(supervisor):
    """The supervisor leaves by itself once it has reaped the last process below it."""
    while supervisor.poll() is None:
        processes.end_descendants(supervisor.pid)
        with contextlib.suppress(subprocess.TimeoutExpired):
            supervisor.wait(0.1)


def python_running(module):
    """The command that passes its arguments to `main` in a module of the rig."""
    code = f"import sys; sys.path.insert(0, {str(_HERE.parent)!r}); import rig.{module} as module"
    return [sys.executable, "-Ic", f"{code}; module.main(*sys.argv[1:])"]


def required(program, name):
    """Return a program's path, or skip the test if there is none."""
    if not program:
        import pytest  # Not at the top, since the servers' own processes import this module.

        pytest.skip(f"{name} is not installed")
    return program


def make_repository(path):
    """A git repository with one commit."""
    git = ["git", "-c", "user.name=Test", "-c", "user.email=test@example.invalid"]
    env = {"PATH": os.environ["PATH"], "GIT_CONFIG_NOSYSTEM": "1"}
    path.mkdir()
    for command in (["init", "--template="], ["commit", "--allow-empty", "-m", "Begin"]):
        subprocess.run([*git, *command], cwd=path, env=env, check=True, capture_output=True)
    return path
