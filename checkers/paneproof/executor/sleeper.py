"""The small program that a pane runs for us: it becomes a command, or it sleeps for an agent.

Its one argument is a socket, through which it is handed all else, so no secret is ever typed. It
loads nothing more of paneproof, and so outlasts an upgrade. It does without `re`, `json` and
`enum`, which `socket` and `signal` need, since each would cost most of a megabyte.

To wake, it runs `paneproof wake`, which prepares the conversation and watches the screen. The
sleeper starts the agent as a background job, which the kernel stops whenever it reaches for the
terminal. So every key still comes to the sleeper, until the agent is seen to be ready for it.
Afterwards the sleeper only waits for the agent, as a shell would.
"""

import _socket
import fcntl
import marshal
import os
import select
import sys
import termios
import time

TYPE_CHECKING = False
if TYPE_CHECKING:
    import signal
    from typing import Any

    Command = tuple[list[bytes], dict[bytes, bytes], bytes]  # its words, variables and folder
else:
    import _signal as signal

ASLEEP = ".asleep"  # With this after its argument, it is the socket on which a sleeper listens.
PASTE_START, PASTE_END, FOCUS = b"\x1b[200~", b"\x1b[201~", b"\x1b[I"
_SHOW, _HIDE = b"\x1b[?1049h\x1b[?25l\x1b[?2004h", b"\x1b[m\x1b[?1049l\x1b[?25h"
# The mouse, focus reports, pastes, cursor keys, the keypad, and both protocols for extended keys.
# The other screen is entered before it is left, or leaving it could move the cursor.
PLAIN_MODES = (
    b"\x1b[?2026l\x1b[?1000l\x1b[?1002l\x1b[?1003l\x1b[?1006l\x1b[?1004l\x1b[?2031l\x1b[?1l\x1b>"
    b"\x1b[<9u\x1b[>4m\x1b[?1049h\x1b[?1049l\x1b[<9u\x1b[m\x1b[?25h"
)
# A starting agent can ask for kitty's spelling of keys.
_PLAIN_KEYS = {b"\x1b[%su" % code: b"\r" for code in (b"13", b"13;1", b"13;1:1")}
_PLAIN_KEYS |= {b"\x1b[%d;5u" % code: bytes([code - 96]) for code in range(97, 123)}
_NO_KEY = (b"\x1b[A", b"\x1b[B", FOCUS, b"\x1b[O")  # The mouse wheel can send these two arrows.
_LEAVE_SECONDS = 2.0  # between two Ctrl+C
_BURST_SECONDS = 0.01
_PAUSE_SECONDS = 0.4  # Herdr sends a prompt's Enter 0.3 s after its text.
_ANSWER_SECONDS = 10.0
_TURN_SECONDS = 0.0005  # for which a starting agent has the terminal, to set its modes
_ECHO_SECONDS = 0.1
_RUNNING = -1
_FOR_THE_TERMINAL = (signal.SIGTTOU, signal.SIGTTIN)
_CONTROLS = bytes(each for each in (*range(32), 127) if each not in b"\t\r\n")


def send(channel: _socket.socket, message: "Any") -> None:
    """Each message is a plain value, in a format that every Python reads, after its length."""
    content = marshal.dumps(message, 2)
    channel.sendall(len(content).to_bytes(4) + content)


def receive(channel: _socket.socket) -> "Any":
    """Raises `EOFError` once the other side has gone."""
    return marshal.loads(_exactly(channel, int.from_bytes(_exactly(channel, 4))))


def _exactly(channel: _socket.socket, count: int) -> bytes:
    content = b""
    while len(content) < count:
        if not (part := channel.recv(count - len(content))):
            raise EOFError
        content += part
    return content


class Keys:
    """Sorts a terminal's input into text, other keys, and the terminal's answers to queries."""

    def __init__(self) -> None:
        self.ends_in_enter = self.wakes = self.leaves = False
        self.is_garbled = False  # A key that we do not follow, such as Left, has edited the text.
        self.answers = self.unfinished = self._last = b""
        self._text, self._is_in_paste = bytearray(), False
        self._typed_at = self._last_at = float("-inf")

    @property
    def text(self) -> str:
        """All that was typed or pasted, without its final Enter."""
        text = self._text.replace(b"\r\n", b"\n").replace(b"\r", b"\n").decode(errors="replace")
        return text.rstrip("\n") if self.ends_in_enter else text

    @property
    def is_submitted(self) -> bool:
        return self.ends_in_enter and not self.is_garbled

    def feed(self, data: bytes, now: float) -> None:
        data, start = self.unfinished + data, 0
        while start < len(data):
            if not (end := (_end_of_paste if self._is_in_paste else _end_of_key)(data, start)):
                break
            self._take(_PLAIN_KEYS.get(key := data[start:end], key), now)
            start = end
        self.unfinished = data[start:]

    def note_silence(self, now: float) -> None:
        """Nothing has followed for a moment, so what looked like a sequence began with Esc."""
        if self.unfinished and not self._is_in_paste:
            rest, self.unfinished = self.unfinished[1:], b""
            self._take(b"\x1b", now)
            self.feed(rest, now)

    def is_flowing(self, now: float) -> bool:
        """Whether more input is likely to come at once."""
        return now - self._last_at < (_ANSWER_SECONDS if self._is_in_paste else _BURST_SECONDS)

    def is_quiet(self, now: float) -> bool:
        """Whether nobody seems to be in the middle of a prompt."""
        has_paused = self.ends_in_enter or now - self._typed_at >= _PAUSE_SECONDS
        return has_paused and not self.is_flowing(now)

    def _take(self, key: bytes, now: float) -> None:
        if key in (PASTE_START, PASTE_END):
            self._is_in_paste, self._typed_at = key == PASTE_START, now
        elif self._is_in_paste or key.translate(None, _CONTROLS + b"\r\n") == key:
            # A space or a tab that comes first was only meant to wake it.
            if self._text or self._is_in_paste or not key.isspace():
                self._text += key.translate(None, _CONTROLS)
                self.ends_in_enter, self._typed_at = False, now
        elif key in _NO_KEY or key.startswith((b"\x1b[<", b"\x1b[M")):
            return
        elif _is_answer(key):
            self.answers += key
            return
        else:
            self._press(key, now)
        self.wakes |= key != b"\x03"
        self._last, self._last_at = key, now

    def _press(self, key: bytes, now: float) -> None:
        if key == b"\x03":
            self.leaves = self._last == key and now - self._last_at < _LEAVE_SECONDS
        if key in (b"\r", b"\n") and self._text and self._last + key != b"\r\n":
            self._text += b"\n"
            self.ends_in_enter = True
        elif self.ends_in_enter:
            return
        elif key in (b"\x03", b"\x15"):  # Ctrl+C erases all, and Ctrl+U the last line.
            del self._text[0 if key == b"\x03" else self._text.rfind(b"\n") + 1 :]
        elif key in (b"\x7f", b"\x08") and self._last != b"\x1b":
            while self._text and self._text.pop() & 0xC0 == 0x80:  # A letter can have many bytes.
                pass
        elif key != b"\x1b" and not key.endswith(b"u"):
            self.is_garbled = True
        self.is_garbled &= bool(self._text)


def _end_of_key(data: bytes, start: int) -> int | None:
    """Where the byte or the escape sequence at `start` ends. None means that more must follow."""
    if data[start] != 0x1B:
        return start + 1
    kind, first = data[start + 1 : start + 2], data[start + 2 : start + 3]
    if kind in b"[O]P_" and not first:
        return None
    if kind == b"[":
        end = next((at + 1 for at in range(start + 2, len(data)) if data[at] >= 0x40), None)
        return min(start + 6, len(data)) if first == b"M" else end  # An old mouse adds 3 bytes.
    if kind == b"O" and first in b"ABCDFHPQRS":
        return start + 3
    if (kind in b"]P" and first in b"0123456789>!=") or kind + first == b"_G":
        ends = [data.find(mark, start) + len(mark) for mark in (b"\a", b"\x1b\\")]
        return min((end for end in ends if end > start + 2), default=None)
    return start + 1  # Esc itself. An orchestrator sends it right before a prompt.


def _end_of_paste(data: bytes, start: int) -> int | None:
    """As `_end_of_key`, inside a paste. There no sequence counts but the one that ends it."""
    if data[start] != 0x1B:
        return max(data.find(b"\x1b", start), 0) or len(data)
    if data.startswith(PASTE_END, start):
        return start + len(PASTE_END)
    return None if PASTE_END.startswith(data[start:]) else start + 1


def _is_answer(key: bytes) -> bool:
    if key.startswith(b"\x1b["):
        return key[2] in b"?>" or key[-1] in b"Rnty"
    return len(key) > 3


class Job:
    """The agent, in a process group of its own."""

    def __init__(self, command: "Command") -> None:
        self.pid, self.exit_code, self._turn_seconds = _spawn(command), _RUNNING, _TURN_SECONDS

    def stopped_by(self, options: int = os.WNOHANG) -> int | None:
        """The signal that has stopped it since the last call, if any. It also notes an exit."""
        if self.exit_code == _RUNNING:
            pid, status = os.waitpid(self.pid, options | os.WUNTRACED)
            if pid and os.WIFSTOPPED(status):
                return os.WSTOPSIG(status)
            if pid:
                code = os.waitstatus_to_exitcode(status)
                self.exit_code = code if code >= 0 else 128 - code
        self._turn_seconds = _TURN_SECONDS
        return None

    def give_terminal(self) -> None:
        try:
            os.tcsetpgrp(0, self.pid)
            os.killpg(self.pid, signal.SIGCONT)
        except (ProcessLookupError, PermissionError):  # It has just exited.
            pass

    def lend_terminal(self, due: int) -> None:
        """Only until it has read the bytes that are due to it, or until any other byte comes."""
        self.give_terminal()
        end = time.monotonic() + (_ECHO_SECONDS if due else self._turn_seconds)
        while _queued() == due and time.monotonic() < end:
            select.select([] if due else [0], [], [], 0.0001)
        os.tcsetpgrp(0, os.getpgrp())
        self._turn_seconds = min(2 * self._turn_seconds, _ECHO_SECONDS)  # in case it missed this

    def wait(self) -> int:
        """After Ctrl+Z the shell must see its own child stop, and `fg` must reach the agent."""
        while number := self.stopped_by(0):
            if number not in _FOR_THE_TERMINAL or os.tcgetpgrp(0) != self.pid:
                os.kill(os.getpid(), signal.SIGTSTP)
            if os.tcgetpgrp(0) in (os.getpgrp(), self.pid):
                self.give_terminal()
            else:
                os.killpg(self.pid, signal.SIGCONT)
        if os.tcgetpgrp(0) == self.pid:  # A script that started us would not take it back.
            os.tcsetpgrp(0, os.getpgrp())
        return self.exit_code


class Sleeper:
    """`plan` is the dictionary that `executor.sleepers` makes. Its socket takes three greetings:

    "about" is answered at once. "wake" opens the requests of `_obey`. "echo" offers to type bytes
    into this pane, which is how the terminal's answers get back to the starting agent.
    """

    def __init__(self, path: str, plan: "dict[str, Any]") -> None:
        self._path, self._plan, self._note = path, plan, plan["note"]
        self._listener, self._modes = _listen(path), termios.tcgetattr(0)
        self._waker: _socket.socket | None = None
        self._echoer: _socket.socket | None = None
        self._job: Job | None = None
        self._keys, self._has_terminal = Keys(), True
        self._called = 0  # the pid of the `paneproof wake` that we ran
        self._stop: int | None = None  # the signal that holds the starting agent
        self._due = 0  # how many bytes wait in the terminal for the agent
        signal.signal(signal.SIGWINCH, lambda *_: self._draw())
        self._draw(_SHOW)

    def sleep(self) -> Job | None:
        """Returns the agent once it is awake, or None if the user has left."""
        try:
            while self._waker or (self._has_terminal and not self._keys.leaves):
                self._step()
        finally:
            signal.signal(signal.SIGWINCH, signal.SIG_DFL)
            self._keep_text()
            self._listener.close()
            _unlink(self._path)
            _write(b"" if self._job else b"\x1b[?2004l" + _HIDE)
        if self._called:
            os.waitpid(self._called, 0)
        return self._job

    def _step(self) -> None:
        sources: list[Any] = [self._listener, *filter(None, [self._waker])]
        keyboard = [0] if self._has_terminal and not self._due else []
        wait = 0.002 if self._job else 0.05 if self._called or self._keys.unfinished else None
        ready = select.select([*keyboard, *sources], [], [], wait)[0]
        if self._has_terminal and not self._read() and not ready and not self._job:
            self._keys.note_silence(time.monotonic())
        if self._waker in ready:
            self._obey()
        elif self._listener in ready:
            self._greet()
        if not self._job:
            self._call_waker()
        elif self._has_terminal:
            self._tend(self._job)

    def _read(self) -> bool:
        """If keys have come behind what is due, that is read back with them, and echoed again."""
        if (queued := _queued()) == self._due:
            return False
        self._due = 0
        self._keys.feed(os.read(0, queued) if queued else b"", time.monotonic())
        self._keys.leaves &= not (self._waker or self._called)
        return True

    def _call_waker(self) -> None:
        if self._called and os.waitpid(self._called, os.WNOHANG)[0]:
            self._called = 0
            if self._keys.wakes and not self._waker:
                self._end_wake(self._plan["no_waker"])
        elif self._keys.wakes and not (self._waker or self._called):
            if not os.path.exists(self._path):  # Something has cleaned its folder.
                os.makedirs(os.path.dirname(self._path), 0o700, exist_ok=True)
                self._listener = _listen(self._path)
            self._called = _spawn(self._plan["waker"], is_silent=True)
            self._draw()

    def _greet(self) -> None:
        channel = _socket.socket(fileno=self._listener._accept()[0])  # type: ignore[attr-defined]
        channel.settimeout(_ANSWER_SECONDS)
        try:
            greeting = receive(channel)
            if greeting == "about":
                send(channel, (self._plan["about"], bool(self._keys.wakes or self._waker)))
            elif greeting == "echo":
                self._echoer = channel
                send(channel, None)
            else:
                send(channel, None if self._waker else self._plan["for_waker"])
                self._waker = self._waker or channel
                self._draw()
        except (OSError, EOFError):
            pass

    def _obey(self) -> None:
        """Carry out one request of the waker's. Any but these ends the wake."""
        waker, keys, job = self._waker, self._keys, self._job
        assert waker
        try:
            request, argument = receive(waker)
            is_quiet = keys.is_quiet(time.monotonic())
            if request == "start":
                _write(_HIDE + self._plan["waking"] + b"\r\n")
                keys.answers, self._job = b"", Job(self._plan["command"])
                send(waker, self._job.pid)
            elif request == "watch" and job:
                send(waker, (self._has_exited(job), bool(keys.text), is_quiet))
            elif request == "give way" and job:
                send(waker, (keys.text, keys.is_submitted) if is_quiet else None)
                if is_quiet:
                    self._give_way(job)
            elif request == "delivered":
                self._keys = Keys()
                send(waker, None)
            else:
                send(waker, self._end_wake(argument))
        except (OSError, EOFError):
            if self._waker:
                self._end_wake("Its wake was cut short.")

    def _has_exited(self, job: Job) -> bool:
        if not self._has_terminal and job.stopped_by():
            job.give_terminal()
        return job.exit_code != _RUNNING

    def _tend(self, job: Job) -> None:
        """Pass on the terminal's answers, and let the agent go on if it has been stopped."""
        keys, self._stop = self._keys, self._stop or job.stopped_by()
        if keys.is_flowing(time.monotonic()):
            return
        wants_to_read = self._stop == signal.SIGTTIN
        if wants_to_read and not (keys.answers or self._due):
            keys.answers = FOCUS  # We took the key that it came for, and its read must not block.
        if keys.answers and not self._due:
            self._echo()
        if self._stop and not self._read() and (self._due or not wants_to_read):
            job.lend_terminal(self._due)
            self._stop = None
            self._read()

    def _echo(self) -> None:
        answers, self._keys.answers = self._keys.answers, b""
        try:
            assert self._echoer
            send(self._echoer, answers)
            receive(self._echoer)
        except (OSError, EOFError):
            return
        self._due, end = len(answers), time.monotonic() + _ECHO_SECONDS
        while _queued() < self._due and time.monotonic() < end:
            time.sleep(0.0002)

    def _give_way(self, job: Job) -> None:
        if self._has_terminal:
            self._has_terminal = False
            job.give_terminal()

    def _end_wake(self, note: str) -> bool:
        """Leave the pane to the agent if it runs, or else sleep on. True if text was kept."""
        self._waker, kept = None, self._keep_text()
        if self._job and not self._has_exited(self._job):
            self._give_way(self._job)
            _write(kept and b"\x1b7\x1b[999H\x1b[?7l\x1b[7m%s\x1b[m\x1b[K\x1b[?7h\x1b8" % kept)
        else:
            os.tcsetpgrp(0, os.getpgrp())
            termios.tcsetattr(0, termios.TCSANOW, self._modes)
            self._job, self._stop, self._has_terminal, self._due = None, None, True, 0
            self._note = b" ".join([note.encode(), kept])
            self._draw(PLAIN_MODES + _SHOW)
        return bool(kept)

    def _keep_text(self) -> bytes:
        """Save the text that was not delivered. Returns the words that tell its user so."""
        text, self._keys, path = self._keys.text, Keys(), self._plan["unsent"]
        if not text.strip():
            return b""
        start = "".join(filter(str.isprintable, " ".join(text[:60].split()))).encode()
        try:
            os.makedirs(os.path.dirname(path), 0o700, exist_ok=True)
            with open(os.open(path, os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o600), "ab") as file:
                file.write(text.encode() + b"\n")
        except OSError:
            return b'Not sent, and cannot be saved: "%s"' % start
        return b'Not sent: "%s". It is kept in %s' % (start, path)

    def _draw(self, first: bytes = b"") -> None:
        if not self._job:
            is_waking = self._keys.wakes or self._waker
            line = self._plan["waking"] if is_waking else self._plan["asleep"] + b" " + self._note
            picture = b"\x1b[m\x1b[H\x1b[J%s\x1b[m\r\n\x1b[7m%s\x1b[m"
            _write(first + picture % (self._plan["screen"], line.rstrip()))


def _queued() -> int:
    return int.from_bytes(fcntl.ioctl(0, termios.FIONREAD, bytes(4)), sys.byteorder)


def _write(content: bytes) -> None:
    while content:
        content = content[os.write(1, content) :]


def _listen(path: str) -> _socket.socket:
    listener = _socket.socket(_socket.AF_UNIX)
    listener.bind(path)
    listener.listen()
    return listener


def _unlink(path: str) -> None:
    if os.path.exists(path):
        os.unlink(path)


def _become(command: "Command") -> str:
    """Replace this process. It returns only if that fails, and then with the reason."""
    argv, variables, folder = command
    for number in (signal.SIGPIPE, signal.SIGXFSZ, *_FOR_THE_TERMINAL):  # We ignore these.
        signal.signal(number, signal.SIG_DFL)
    try:
        os.chdir(folder)
        os.execve(argv[0], argv, variables)
    except OSError as error:
        return f"{os.fsdecode(error.filename or argv[0])}: {error.strerror}"


def _spawn(command: "Command", is_silent: bool = False) -> int:
    """Start it in a process group of its own."""
    if pid := os.fork():
        return pid
    try:
        os.setpgid(0, 0)
        for stream in (0, 1, 2) if is_silent else ():
            os.dup2(os.open(os.devnull, os.O_RDWR), stream)
        _write(os.fsencode(_become(command)) + b"\r\n")
    finally:
        os._exit(127)


def _set_line_mode(modes: "list[Any]", is_on: bool) -> None:
    """An agent that a signal ended may have left its own modes, so none is taken for granted."""
    editing = termios.ICANON | termios.ECHO | termios.ISIG | termios.IEXTEN
    for index, flags in ((0, termios.ICRNL), (3, editing)):
        modes[index] = modes[index] | flags if is_on else modes[index] & ~flags
    modes[1] |= termios.OPOST | termios.ONLCR
    modes[6][termios.VMIN], modes[6][termios.VTIME] = 1, 0
    termios.tcsetattr(0, termios.TCSANOW, modes)


def main(path: str) -> int:
    try:
        return _run(path)
    except (OSError, EOFError, termios.error):  # The terminal has gone, or whoever started us has.
        return 1


def _run(path: str) -> int:
    modes = termios.tcgetattr(0)
    _set_line_mode(modes, False)
    try:
        channel = _socket.socket(_socket.AF_UNIX)
        channel.connect(path)
        send(channel, (os.getpid(), dict(os.environb)))
        if isinstance(order := receive(channel), tuple):
            _set_line_mode(modes, True)
            send(channel, _become(order))
            return 1
        for number in _FOR_THE_TERMINAL:
            signal.signal(number, signal.SIG_IGN)
        for number in (signal.SIGHUP, signal.SIGTERM):
            signal.signal(number, lambda number, _: sys.exit(128 + number))
        _write(order["title"])
        if os.path.isdir(folder := order["command"][2]):
            os.chdir(folder)  # It is what a multiplexer gives as the pane's folder.
        sleeper = Sleeper(path + ASLEEP, order)
        send(channel, None)
        job = sleeper.sleep()
        del order, sleeper, channel
        return job.wait() if job else 0
    finally:
        _set_line_mode(modes, True)
