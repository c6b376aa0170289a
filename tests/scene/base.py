"""What every scene has: a server behind a tap, its files, and ways to run commands on them."""

import json
from pathlib import Path

from rig import Pane

from .commands import follow, printed, run
from .files import SIDECARS, load
from .product import STARTERS, valid

_TYPING_COMMANDS = ("apply", "measure", "restore")


def refusal(code="internal_error"):
    """What Herdr sends when it turns a call down."""
    return json.dumps({"id": "", "error": {"code": code, "message": "no"}}).encode() + b"\n"


class Base:
    """`tap` sees each call that paneproof makes to the server, and can interfere.

    When the scene ends, no pane may have been closed twice and no dialog may have got a key of
    paneproof's. Nor may anything have been typed at all, unless `may_type` is set. Asking for the
    `arguments` of a command that starts agents sets it.
    """

    def __init__(self, server, root, state=None):
        self.server, self.root, self.tap = server, root, server.tap()
        self.install, self.received = server.install, server.received
        self.state = state or root / "state" / "state.json"
        self.config = root / "config.json"
        self.may_type = False
        self._keys_at_dialogs = 0

    def __enter__(self):
        self.tap.__enter__()
        return self

    def __exit__(self, *_):
        self.tap.__exit__()
        assert self.may_type or self.tap.inputs == []
        assert self.tap.second_closes == []
        at_dialogs = [got for kind in STARTERS for got in self.received(kind) if got[0] == "dialog"]
        assert len(at_dialogs) == self._keys_at_dialogs, at_dialogs

    # Commands

    def arguments(self, command, *more):
        """A command line that names the state, and the config if the scene has one."""
        self.may_type |= command in _TYPING_COMMANDS
        config = ["--config", self.config] if self.config.exists() else []
        return [command, "--state", self.state, *config, *more]

    def run(self, command, *more):
        return run(*self.arguments(command, *more))

    def refused(self, command, watched):
        """Call `command`, which must fail, close nothing and leave `watched()` as it was."""
        before = watched(), self.tap.closes
        done = command()
        assert done.error
        assert (done.stdout, watched(), self.tap.closes) == ("", *before)
        return done

    def follow(self, done):
        """Run the command that an error gives as the way to finish."""
        return follow(done.error["details"]["next"])

    def status(self, *more):
        """What `status` lists. It must change no file, and only look at the server."""
        before = self.files(locks=True), self.tap.inputs, self.tap.closes
        done = self.run("status", *more)
        assert done.status == 0, done.stderr
        assert (self.files(locks=True), self.tap.inputs, self.tap.closes) == before
        return printed(done, "status")

    def item(self, *words):
        [item] = self.status(*words)
        return item

    def obey(self):
        """Run what `status` advises until nothing waits. Returns the verdicts on the way."""
        verdicts = []
        while items := self.status():
            verdicts.append(items[0]["verdict"])
            assert len(verdicts) < 5, items
            assert follow(items[0]["next"]).result
        return verdicts

    # Files

    def path(self, kind):
        """The state, or the file beside it that `SIDECARS` names."""
        return Path(f"{self.state}{SIDECARS[kind]}")

    @property
    def supervision(self):
        return self.path("supervision")

    @property
    def bootstrap(self):
        return self.path("bootstrap")

    def document(self, kind):
        """What `path(kind)` holds, which must fit its schema."""
        return valid(kind, load(self.path(kind)))

    def files(self, locks=False):
        """The bytes of every file in the state's folder, by its path from there."""
        folder = self.state.parent
        paths = [path for path in folder.rglob("*") if locks or path.suffix != ".lock"]
        return {
            str(each.relative_to(folder)): each.read_bytes() for each in paths if each.is_file()
        }

    # Panes

    @property
    def panes(self):
        """The ids of the open panes."""
        return self.server.panes

    def pane(self, pane_id):
        return Pane(self.server, pane_id)

    def press_at_dialog(self, pane, *keys):
        """Answer a stand-in agent's dialog, as the user would."""
        self._keys_at_dialogs += len(keys)
        pane.press(*keys)

    # Calls to the server

    def once(self, condition, action):
        """Act before the first call that meets the condition."""

        def hook(call):
            if condition(call):
                self.tap.before = None
                action()

        self.tap.before = hook

    def refuse(self, method):
        """Have Herdr turn down each call of this method."""
        self.tap.before = lambda call: refusal() if call.method == method else None

    def calls(self, method):
        """The parameters of each call of this method."""
        return [call.params for call in self.tap.calls if call.method == method]

    @property
    def sent(self):
        """The text and keys that the command sent to agents."""
        calls = [call for call in self.tap.inputs if call.method != "agent.start"]
        return [call.params.get("text") or " ".join(call.params["keys"]) for call in calls]

    @property
    def sent_by(self):
        """The method of each call that sent input."""
        return [call.method for call in self.tap.inputs]
