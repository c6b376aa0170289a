"""A private server of the real Herdr, with the interface of the sandbox."""

import contextlib
import os
import subprocess
import sys
import tempfile
import termios
import threading
from pathlib import Path

import pytest

from paneproof.sandbox import Server

from .accounts import sign_in_claude, sign_in_codex
from .backend import Backend
from .discovery import herdr_binary

# With no sidebar, tab bar or scrollbar, a pane is exactly as large as the client's terminal.
_CONFIG = """\
onboarding = false
[update]
version_check = false
manifest_check = false
[server]
headless_cols = {cols}
headless_rows = {rows}
[ui]
sidebar_start_collapsed = true
sidebar_collapsed_mode = "hidden"
hide_tab_bar_when_single_tab = true
pane_scrollbars = false
mobile_width_threshold = 0
"""


class RealHerdr(Server):
    """Skips the test if there is no Herdr. Given a real agent, it runs offline beside a mock."""

    def __init__(self, root, *, codex=None, claude=None, trusted=True, **options):
        self.binary = herdr_binary() or pytest.skip("Herdr is not installed")
        super().__init__(root, **options)
        self.project = make_repository(self.root / "project")
        self.backend = Backend(self.root / "orders.json") if codex or claude else None
        self._codex, self._claude, self._trusted = codex, claude, trusted
        self._server = None

    def __enter__(self):
        # Entered first, so that the folder is removed after the daemon that runs from it has ended.
        if self._codex:
            # Codex puts a socket here, so the path must be short, and it warns about /tmp.
            folder = tempfile.TemporaryDirectory(prefix="pp-", dir="/var/tmp")
            codex_home = Path(self._cleanup.enter_context(folder))
            self._env |= sign_in_codex(codex_home, self.project, self._trusted)
            (self.bin / "codex").symlink_to(self._codex)
        if self._claude:
            self._env |= sign_in_claude(self.home, self.project, self._trusted)
            (self.bin / "claude").symlink_to(self._claude)
        return super().__enter__()

    def resize(self, cols, rows):
        self.cols, self.rows = cols, rows
        self._configure()
        self.call("server.reload_config")
        if panes := self.call("pane.list")["panes"]:
            with self._client():
                self.wait_for(lambda: all(self._size(pane) == (rows, cols) for pane in panes))

    def restart(self):
        self._stop()
        self._start()

    def _start(self):
        self._env["HERDR_SOCKET_PATH"] = str(self.socket)
        self._configure()
        log = self.root / "server.log"
        with log.open("ab") as output:
            self._server = subprocess.Popen(
                [*self._isolation(), self.binary, "server"],
                cwd=self.home,
                env=self._env,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                start_new_session=True,
            )
        self.wait_for(lambda: self._server.poll() is not None or self._answers())
        if self._server.returncode is not None:
            raise RuntimeError(f"Herdr did not start: {log.read_text()}")

    def _stop(self):
        if self._server and self._server.poll() is None:
            self.call("server.stop")
            self._server.wait(20)

    def _isolation(self):
        if not self.backend:
            return []
        privilege = ["--map-root-user"] if os.geteuid() else []
        script = Path(__file__).with_name("offline.py")
        return ["unshare", "--net", *privilege, sys.executable, script, self.backend.orders]

    def _configure(self):
        config = self.home / ".config/herdr/config.toml"
        config.parent.mkdir(parents=True, exist_ok=True)
        config.write_text(_CONFIG.format(cols=self.cols, rows=self.rows))

    def _answers(self):
        try:
            return self.call("pane.list")
        except OSError:
            return False

    def _size(self, pane):
        info = self.call("pane.process_info", pane_id=pane["pane_id"])["process_info"]
        name = subprocess.check_output(
            ["ps", "-o", "tty=", "-p", str(info["shell_pid"])], text=True
        )
        tty = os.open(f"/dev/{name.strip()}", os.O_RDONLY | os.O_NOCTTY)
        try:
            return termios.tcgetwinsize(tty)
        finally:
            os.close(tty)

    @contextlib.contextmanager
    def _client(self):
        """Only a client resizes panes that exist. They keep its size after it has left."""
        near, far = os.openpty()
        termios.tcsetwinsize(near, (self.rows, self.cols))
        client = subprocess.Popen(
            [self.binary, "client"],
            env={**self._env, "TERM": "xterm-256color"},
            stdin=far,
            preexec_fn=lambda: os.login_tty(0),
        )
        os.close(far)
        reader = threading.Thread(target=_discard, args=(near,))
        reader.start()
        try:
            yield
        finally:
            client.kill()
            client.wait()
            reader.join()
            os.close(near)


def make_repository(path):
    """A git repository with one commit."""
    git = ["git", "-c", "user.name=Test", "-c", "user.email=test@example.invalid"]
    env = {"PATH": os.environ["PATH"], "GIT_CONFIG_NOSYSTEM": "1"}
    path.mkdir()
    for command in (["init"], ["commit", "--allow-empty", "-m", "Begin"]):
        subprocess.run([*git, *command], cwd=path, env=env, check=True, capture_output=True)
    return path


def _discard(descriptor):
    with contextlib.suppress(OSError):
        while os.read(descriptor, 65536):
            pass
