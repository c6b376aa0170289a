"""How the stand-in agent responds to input and to the passing of time. No I/O."""

from .behaviour import OLD_CODEX, Behaviour

PASTE_START, PASTE_END = "\x1b[200~", "\x1b[201~"
_FAILURE_SECONDS = 0.2


class Exit(Exception):
    """The agent leaves, with this text as its last words."""

    def __init__(self, status: int, text: str = "") -> None:
        self.status, self.text = status, text


class State:
    def __init__(self, behaviour: Behaviour, now: float) -> None:
        self.behaviour = behaviour
        self.screen = "starting"
        self.draft = ""
        self.shown = ""
        """The draft as the composer shows it, with long pastes folded."""
        self.queued = False
        self.working = False
        self.tab = 0
        self._completed = False
        self._moved = False
        self.transcript: list[str] = []
        self.submitted: list[str] = []
        """All that it was asked but the usage command, even what has since been cleared."""
        self.usage_command = "/status" if behaviour.kind == "codex" else "/usage"
        self._now = now
        self._due = now + behaviour.delay

    @property
    def suggesting(self) -> bool:
        """Whether the draft has opened the menu of commands, whose chosen row mimics a composer."""
        typed = self.screen == "composer" and self.draft == self.usage_command
        return typed and not self._completed

    def tick(self, now: float) -> None:
        self._now = now
        if now < self._due:
            return
        self.working = False
        if self.screen != "starting":
            return
        if self.behaviour.start == "fail" and self.draft:
            raise Exit(1, f"\nUnsent draft:\n{self.draft}\n\n{self.behaviour.error_line()}\n")
        if self.behaviour.start == "ok" and self.behaviour.dialog:
            self.screen = "dialog"
        elif self.behaviour.start == "ok":
            self._open_composer()

    def finish_starting(self) -> None:
        self.behaviour = self.behaviour._replace(start="ok")

    def receive(self, event: str) -> None:
        """Take one paste, one key or one run of typed text."""
        if event == "\x03" and not self.draft:
            raise Exit(0)
        if self.screen == "dialog":
            self._at_dialog(event)
        elif self.screen == "usage":
            self._at_usage(event)
        elif event == "\r":
            self._enter()
        else:
            self._edit(event)

    def _at_dialog(self, event: str) -> None:
        self._moved = self._moved or event == "\x1b[B"
        if event == "\r" and self.behaviour.kind == "claude" and not self._moved:
            raise Exit(1)  # Its preselected answer is "No, exit".
        if event == "\r":
            self._open_composer()

    def _at_usage(self, event: str) -> None:
        if event == "\x1b":
            self.screen = "composer"
        elif event == "\t":
            self.tab = 1 - self.tab

    def _open_composer(self) -> None:
        self.screen = "composer"
        if self.queued:
            self._enter()

    def _enter(self) -> None:
        self.queued = self.screen == "starting" and bool(self.draft)
        if self.queued or not self.draft:
            return
        if self.suggesting and self.behaviour.usage in ("second-enter", "deaf"):
            self._completed = self.behaviour.usage == "second-enter"
            return
        text, self.draft, self.shown = self.draft.strip(), "", ""
        self.submitted += [text] * (text != self.usage_command)
        if text == "/clear" and self.behaviour.kind == "claude":
            self.transcript.clear()
        elif text != self.usage_command:
            self.transcript.append(text)
            self.working, self._due = True, self._now + self.behaviour.turn
        elif self.behaviour.usage == "dialog":
            self.screen = "dialog"
        elif self.behaviour.kind == "codex" and self.behaviour.version == OLD_CODEX:
            self.transcript.append(text)
        else:
            self.screen, self.tab = "usage", 0

    def _edit(self, event: str) -> None:
        if event.startswith(PASTE_START):
            text = event.removeprefix(PASTE_START).removesuffix(PASTE_END).replace("\r", "\n")
            self._insert(text, self._folded(text))
        elif event.isprintable():
            self._insert(event, event)
        elif event == "\x7f":
            self.draft = self.shown = self.draft[:-1]
        elif event in ("\x03", "\x15"):
            self.draft = self.shown = ""
        elif event == "\x1b":
            self.queued = False

    def _insert(self, text: str, shown: str) -> None:
        self.draft += text
        self.shown += shown
        if self.behaviour.start == "fail":
            self._due = max(self._due, self._now + _FAILURE_SECONDS)

    def _folded(self, text: str) -> str:
        breaks = text.count("\n")
        if self.behaviour.kind == "codex" and len(text) > 1000:
            return f"[Pasted Content {len(text)} chars]"
        if self.behaviour.kind == "claude" and (len(text) > 800 or breaks > 2):
            return f"[Pasted text #1 +{breaks} lines]" if breaks else "[Pasted text #1]"
        return text
