"""Made-up facts and logs of a Codex, for tests that run none."""

import json
import time
from datetime import UTC, datetime

from msgspec.structs import replace

from paneproof.agents.codex.facts import Calls, CodexFacts, Details, Holder, Log, Match, Thread
from paneproof.core.model import Caller, Look, Mode, Pane, Screen, Subject

APP, START = "/home/me/app", 1000


def line(kind, /, at=None, **payload):
    """One line of a log. Its time is a minute from now, and so after any process's start."""
    stamp = datetime.fromtimestamp(at or time.time() + 60, UTC).isoformat()
    return json.dumps({"timestamp": stamp, "type": kind, "payload": payload}) + "\n"


def event(kind, at=None, **more):
    return line("event_msg", at, type=kind, **more)


def call(name, *results, at=None, **more):
    """A call of a tool, with its results. `input` makes it the call of a script."""
    kind = "custom_tool_call" if "input" in more else "function_call"
    head = {"at": at, "call_id": f"call_{time.monotonic_ns()}"}
    outputs = (line("response_item", type=f"{kind}_output", output=r, **head) for r in results)
    return line("response_item", type=kind, name=name, **head, **more) + "".join(outputs)


def id_at(created, ending="0" * 12):
    digits = f"{int(created * 1000):012x}"
    return f"{digits[:8]}-{digits[8:]}-7000-8000-{ending}"


def thread(created, *matches, **more):
    """A used thread of the pane's folder, which was created and opened at this time."""
    matches = (Match.FOLDER_OF_THE_PROCESS, *matches)
    return replace(Thread(id_at(created), created, True, True, False, (), matches), **more)


def details(settings=None):
    return Details(START, Log("log", START + 50, None, Calls({}, (), 0), settings), False, None)


def facts(*threads, **more):
    """Those of a Codex at rest, whose daemon has loaded these threads."""
    holder = {"holder": Holder.DAEMON, "holder_started": START, "holder_has_our_pane": False}
    of_threads = {"threads": threads, "details": {each.id: details() for each in threads}}
    others = {"has_default_title": False, "has_remote_control": False}
    others |= {"jobs": (), "neighbours": None}
    return CodexFacts(7, START, APP, **holder | of_threads | others | more)


def look(above="", title="", agent=None, **more):
    """A look at a pane that shows these rows above an empty composer."""
    pane = Pane(
        *("p", "t", "w", "", "", APP, title, 24, 7, 7),
        takes_others=False,
        in_view=False,
        mode=Mode.LIVE,
        dead=False,
        agent=agent,
        active_at=None,
        server_panes=None,
    )
    text = f"{above}\n\n› \x1b[2mAsk Codex to do anything\x1b[0m\n\n  ? for shortcuts"
    seen = Look(Subject("", "p"), (), (), Caller((), None, ""), pane, Screen("p", text, False))
    return replace(seen, **more)
