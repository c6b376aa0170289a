"""Private servers of tmux and Herdr, with the little that run.py asks of a pane."""

import contextlib
import json
import socket
import subprocess
import time
from pathlib import Path

ROWS = 30
_SIDEBAR = 27  # the columns that Herdr keeps for itself


class Tmux:
    """Its panes run `start`, which finds the shell to run from the pane's folder."""

    def __init__(self, folder: Path, env: dict[str, str], start: Path, columns: int) -> None:
        self._command = ["tmux", "-u", "-f", "/dev/null", "-S", str(folder / "tmux.sock")]
        self._env, self._start, self.columns = env, start, columns
        self._run("new-session", "-d", "cat", ";", "set", "-g", "default-terminal", "tmux-256color")

    def open(self, folder: Path) -> str:
        size = ["-x", str(self.columns), "-y", str(ROWS)]
        where = ["-c", str(folder), str(self._start)]
        return self._run("new-session", "-dP", "-F", "#{pane_id}", *size, *where).strip()

    def send(self, pane: str, keys: str) -> None:
        self._run("send-keys", "-t", pane, "-H", *keys.encode().hex(" ").split())

    def read(self, pane: str) -> dict:
        ask = ["display-message", "-p", "-t", pane, "#{cursor_x} #{cursor_y}"]
        answer = self._run(*ask, ";", "capture-pane", "-p", "-e", "-J", "-S", "-", "-t", pane)
        place, _, screen = answer.partition("\n")
        column, row = map(int, place.split())
        return {"screen": screen, "cursor": [column, ROWS - 1 - row, self.columns]}

    def saved(self, pane: str) -> str:
        """The screen with no styles, no trailing spaces, and its rows as they were wrapped."""
        return self._run("capture-pane", "-p", "-S", "-", "-t", pane)

    def close(self, pane: str) -> None:
        self._run("kill-pane", "-t", pane)

    def stop(self) -> None:
        self._run("kill-server")

    def _run(self, *words: str) -> str:
        return subprocess.check_output([*self._command, *words], env=self._env).decode()


class Herdr:
    """The same for Herdr, which gives no cursor."""

    def __init__(
        self, folder: Path, env: dict[str, str], start: Path, columns: int, program: str
    ) -> None:
        self._socket, self.columns = str(folder / "herdr.sock"), columns
        config = Path(env["HOME"], ".config/herdr/config.toml")
        config.parent.mkdir(parents=True)
        config.write_text(
            "onboarding = false\n[update]\nversion_check = false\nmanifest_check = false\n"
            f"[server]\nheadless_cols = {columns + _SIDEBAR}\nheadless_rows = {ROWS}\n"
        )
        self._server = subprocess.Popen(
            [program, "server"],
            cwd=folder,
            env={**env, "HERDR_SOCKET_PATH": self._socket, "SHELL": str(start)},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )
        for _ in range(100):
            with contextlib.suppress(OSError):
                self._call("pane.list")
                return
            time.sleep(0.1)
        self._server.kill()
        raise SystemExit("Herdr did not start.")

    def open(self, folder: Path) -> str:
        return self._call("workspace.create", cwd=str(folder))["root_pane"]["pane_id"]

    def send(self, pane: str, keys: str) -> None:
        self._call("pane.send_text", pane_id=pane, text=keys)

    def read(self, pane: str) -> dict:
        return {"screen": self._text(pane, "recent_unwrapped", "ansi"), "cursor": None}

    def saved(self, pane: str) -> str:
        return self._text(pane, "recent", "text")

    def close(self, pane: str) -> None:
        self._call("pane.close", pane_id=pane)

    def stop(self) -> None:
        self._call("server.stop")
        self._server.wait()

    def _text(self, pane: str, source: str, form: str) -> str:
        answer = self._call("pane.read", pane_id=pane, source=source, format=form, lines=1000)
        return answer["read"]["text"]

    def _call(self, method: str, **params: object) -> dict:
        request = json.dumps({"id": "prompts", "method": method, "params": params})
        with socket.socket(socket.AF_UNIX) as connection:
            connection.settimeout(60)
            connection.connect(self._socket)
            connection.sendall(request.encode() + b"\n")
            reply = json.loads(connection.makefile("rb").readline())
        if "error" in reply:
            raise RuntimeError(f"Herdr refused {method}: {reply['error']}")
        return reply["result"]
