"""A private server of the real tmux."""

import contextlib
import os
import subprocess
import uuid

from .client import Client
from .discovery import tmux_binary
from .server import Server, required
from .tmux_tap import TmuxTap

SESSION = "main"
# With no status line, a pane is exactly as large as a client's terminal.
_CONFIG = """\
set -s exit-empty off
set -s escape-time 0
set -g status off
set -g default-size {cols}x{rows}
set -g remain-on-exit {remain}
{more}
"""
_FILLS_ITS_WINDOW = "#{?pane_dead,0,#{==:#{window_panes},1}}"
_KEYS = {"esc": "Escape", "backspace": "BSpace", "shift+tab": "BTab"}


class Tmux(Server):
    """Each pane gets a window of its own in the session `main`, and the window has its name.

    `config` is added to the server's configuration. The server outlasts its last pane, unless
    `exit_empty` asks for tmux's usual way. Skips the test if tmux is not installed.
    """

    def __init__(self, root, *, remain_on_exit=False, exit_empty=False, config="", **options):
        self.binary = required(tmux_binary(), "tmux")
        super().__init__(root, **options)
        self._remain_on_exit, self._exit_empty, self._config = remain_on_exit, exit_empty, config

    @property
    def socket(self):
        """Where tmux looks for its default server, given `environment`."""
        return self.sockets / f"tmux-{os.getuid()}" / "default"

    @property
    def environment(self):
        return {"TMUX_TMPDIR": str(self.sockets)}

    @property
    def is_running(self):
        return self._run("show-options", "-s").returncode == 0

    @property
    def panes(self):
        done = self._run("list-panes", "-a", "-F", "#{pane_id}")
        return done.stdout.split()  # With no server or no session, tmux fails and lists nothing.

    def tmux(self, *words, stdin=""):
        """Run a tmux command on this server, and return what it printed."""
        done = self._run(*words, stdin=stdin)
        if done.returncode:
            raise RuntimeError(f"tmux {words} failed: {done.stderr}")
        return done.stdout.removesuffix("\n")

    def show(self, pane_id, template):
        """Expand a format, such as `#{pane_dead}`, for a pane."""
        return self.tmux("display-message", "-p", "-t", pane_id, template)

    def tap(self):
        return TmuxTap(self)

    @contextlib.contextmanager
    def attach(self, pane=None, *, cols=None, rows=None):
        """Attach a real client, which shows this pane or else the session's current one."""
        command = [*self._client, "attach-session", "-t", pane.id if pane else SESSION]

        def is_attached():
            return str(client.process.pid) in self._run(*listing).stdout.split()

        listing = "list-clients", "-F", "#{client_pid}"
        with Client(command, self.env, cols or self.cols, rows or self.rows) as client:
            self.wait_for(is_attached)
            yield client
        self.wait_for(lambda: not is_attached())

    def resize(self, cols, rows):
        self.cols, self.rows = cols, rows
        self.tmux("set-option", "-g", "default-size", f"{cols}x{rows}")
        if panes := self.panes:
            self.tmux("set-option", "-t", SESSION, "default-size", f"{cols}x{rows}")
        for pane_id in panes:
            self.tmux(*self._resizing(pane_id))
        # tmux tells a terminal its new size only some time later.
        self._await_size([each for each in panes if self.show(each, _FILLS_ITS_WINDOW) == "1"])

    def stop(self):
        pid = int(self.tmux("display-message", "-p", "#{pid}"))
        self.tmux("kill-server")
        self.await_end(pid)

    def revive(self):
        """Start the server if it has ended. tmux would start one with no supervisor."""
        if not self.is_running:
            self._start()

    def restart(self):
        self.stop()
        self._start()

    def screen(self, pane_id):
        text = self.tmux("capture-pane", "-p", "-J", "-S", "-", "-t", pane_id)
        return "\n".join(line.rstrip(" ") for line in text.split("\n")).rstrip("\n")

    def pid(self, pane_id):
        return int(self.show(pane_id, "#{pane_pid}"))

    def type(self, pane_id, text):
        self.tmux("send-keys", "-t", pane_id, "-l", "--", _literal(text))

    def paste(self, pane_id, text, *keys):
        if text:
            name = uuid.uuid4().hex
            load, paste = ("load-buffer", "-b", name, "-"), ("paste-buffer", "-dpr", "-b", name)
            self.tmux(*load, ";", *paste, "-t", pane_id, stdin=text)
        if keys:
            self.press(pane_id, *keys)

    def press(self, pane_id, *keys):
        names = (_KEYS.get(key, key.replace("ctrl+", "C-")) for key in keys)
        self.tmux("send-keys", "-t", pane_id, "--", *map(_literal, names))

    def close(self, pane_id):
        pid, dead = self.show(pane_id, "#{pane_pid} #{pane_dead}").split()
        self.tmux("kill-pane", "-t", pane_id)
        if dead == "0":
            self.await_end(int(pid))

    @property
    def _client(self):
        return [self.binary, "-S", self.socket]

    def _run(self, *words, stdin=""):
        options = {"env": self.env, "capture_output": True, "encoding": "utf-8", "timeout": 30}
        return subprocess.run([*self._client, *words], input=stdin, **options)

    def _resizing(self, target):
        """The first command also fixes the size, which a client must be able to change."""
        resize = ["resize-window", "-t", target, "-x", str(self.cols), "-y", str(self.rows)]
        return [*resize, ";", "set-option", "-wu", "-t", target, "window-size"]

    def _start(self):
        self.socket.parent.mkdir(mode=0o700, exist_ok=True)
        remain = "on" if self._remain_on_exit else "off"
        config = self.root / "tmux.conf"
        config.write_text(
            _CONFIG.format(cols=self.cols, rows=self.rows, remain=remain, more=self._config)
        )
        self._supervise([*self._client, "-f", config, "start-server"], lambda: self.is_running)

    def _open(self, cwd, name, command, env):
        if self._run("has-session", "-t", SESSION).returncode:
            self.revive()
            words = ["new-session", "-s", SESSION]
        else:
            words = ["new-window", "-t", f"{SESSION}:"]
        words += ["-dP", "-F", "#{pane_id}", "-c", _unexpanded(cwd)]
        words += ["-n", _unexpanded(name)] if name else []
        for variable, value in env.items():
            words += ["-e", _literal(f"{variable}={value}")]
        # tmux gives a command of one word to the shell, so `env` makes it two.
        words += ["env", *map(_literal, command)] if command else []
        if words[0] == "new-session":
            # tmux 3.2 gives a session's first window 80 columns and 24 rows, whatever is asked.
            words += [";", *self._resizing(f"{SESSION}:")]
            # A new session keeps these variables for its later panes too.
            for variable in env:
                words += [";", "set-environment", "-u", "-t", SESSION, variable]
        if self._exit_empty:
            words += [";", "set-option", "-s", "exit-empty", "on"]
        return self.tmux(*words)


def _literal(word):
    """tmux takes a semicolon at the end of a word for the end of the command."""
    return f"{word[:-1]}\\;" if word.endswith(";") else word


def _unexpanded(word):
    """tmux expands formats in a window's name and folder."""
    return _literal(word.replace("#", "##"))
