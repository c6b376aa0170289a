"""Runs the stand-in agent on a terminal: reads keys, logs them and paints frames."""

import codecs
import json
import os
import re
import select
import signal
import sys
import termios
import time
import tty

from . import claude, codex, grok
from .behaviour import Behaviour
from .claude_records import Recorder
from .frame import Frame
from .state import PASTE_END, PASTE_START, Exit, State

_DRAW = {"codex": codex.draw, "claude": claude.draw, "grok": grok.draw}
_EVENT = re.compile(
    r"\x1b\[200~.*?\x1b\[201~|(?!\x1b\[200~)(?:\x1b\[[0-?]*[@-~]|[^\x00-\x1f\x7f]+|.)", re.DOTALL
)
_SGR = re.compile(r"\x1b\[[0-9;]*m")


class Display:
    """The terminal: its alternate screen, or with `inline` the rows below the launch command."""

    def __init__(self, *, inline: bool) -> None:
        self._inline = inline
        self._modes = termios.tcgetattr(0)
        self._painted = ""
        self._cursor_row = 0

    def open(self) -> None:
        tty.setraw(0, termios.TCSANOW)
        self._painted, self._cursor_row = "", 0
        _write("" if self._inline else "\x1b[?1049h")

    def close(self) -> None:
        # Inline, Codex neither erases its frame nor moves below it, so what follows overwrites it.
        _write("\x1b[?2004l\x1b]0;\a" + ("" if self._inline else "\x1b[?1049l"))
        termios.tcsetattr(0, termios.TCSAFLUSH, self._modes)

    def paint(self, frame: Frame, height: int) -> None:
        bottom = frame.composer + frame.footer
        gap = 0 if self._inline else height - len(frame.body) - len(bottom)
        rows = [*frame.body, *[""] * gap, *bottom][-height:] or [""]
        cursor_row = max(len(rows) - len(frame.footer) - 1, 0)
        picture = (
            f"\x1b]0;{frame.title}\a\x1b[J\x1b[?7l"
            + "\r\n".join(row or " " for row in rows)
            + f"\x1b[?7h{_up(len(rows) - 1 - cursor_row)}"
            + f"\x1b[{len(_SGR.sub('', rows[cursor_row])) + 1}G"
        )
        if picture != self._painted:
            home = f"\r{_up(self._cursor_row)}" if self._inline else "\x1b[H"
            # Paste mode comes last: it tells the stand-in Herdr that the picture is complete.
            _write(f"{home}{picture}\x1b[?2004h")
            self._painted, self._cursor_row = picture, cursor_row


def main() -> None:
    settings, path, *args = sys.argv[2:]
    behaviour = Behaviour(**json.loads(settings))
    if sys.platform == "linux":
        _pose_as([behaviour.kind, *args])
    if behaviour.start == "die":
        sys.exit(behaviour.error_line())
    state = State(behaviour, time.monotonic())
    signal.signal(signal.SIGUSR1, lambda *_: state.finish_starting())
    display = Display(inline="--no-alt-screen" in args)
    display.open()
    try:
        _run(state, display, args, log=f"{path}.inputs")
    except Exit as leaving:
        display.close()
        _write(leaving.text)
        sys.exit(leaving.status)


def _run(state: State, display: Display, args: list[str], log: str) -> None:
    decoder, unread = codecs.getincrementaldecoder("utf-8")("replace"), ""
    recorder = Recorder(args) if state.behaviour.kind == "claude" else None
    while True:
        state.tick(time.monotonic())
        if recorder:
            recorder.update(state)
        cols, rows = os.get_terminal_size(0)
        display.paint(_DRAW[state.behaviour.kind](state, cols, args), rows)
        if not select.select([0], [], [], 0.05)[0]:
            continue
        if not (data := os.read(0, 65536)):
            return
        unread += decoder.decode(data)
        state.tick(time.monotonic())
        while match := _EVENT.match(unread):
            event, unread = match[0], unread[match.end() :]
            _log(log, state.screen, event)
            if event == "\x1a":
                display.close()
                signal.raise_signal(signal.SIGTSTP)
                display.open()
            else:
                state.receive(event)


def _log(path: str, screen: str, event: str) -> None:
    data = event.removeprefix(PASTE_START).removesuffix(PASTE_END)
    with open(path, "a", encoding="utf-8") as log:
        log.write(json.dumps({"pid": os.getpid(), "screen": screen, "data": data}) + "\n")


def _pose_as(argv: list[str]) -> None:
    """Overwrite the interpreter's name and arguments where the process table reads them."""
    with open("/proc/self/stat") as stat:
        start, end = map(int, stat.read().rpartition(")")[2].split()[45:47])
    with open("/proc/self/mem", "r+b", buffering=0) as memory:
        memory.seek(start)
        memory.write(b"\0".join(map(os.fsencode, argv)).ljust(end - start, b"\0"))
    with open("/proc/self/comm", "w") as name:
        name.write(argv[0])


def _up(rows: int) -> str:
    return f"\x1b[{rows}A" if rows else ""


def _write(text: str) -> None:
    sys.stdout.buffer.write(text.encode())
    sys.stdout.buffer.flush()
