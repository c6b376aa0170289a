"""Keeps the records that Claude Code keeps: one of its process, and a log of each conversation."""

import json
import os
import re
import sys
import time
import uuid
from datetime import UTC, datetime
from itertools import pairwise
from pathlib import Path

from .state import State


class Recorder:
    def __init__(self, args: list[str]) -> None:
        self._config = Path(os.environ.get("CLAUDE_CONFIG_DIR") or Path.home() / ".claude")
        self._session = {
            "pid": os.getpid(),
            "procStart": _own_start(),
            "sessionId": dict(pairwise(args)).get("--resume") or str(uuid.uuid4()),
            "cwd": os.getcwd(),
            "kind": "interactive",
            "version": "2.1.358",
            "startedAt": _now(),
        }
        self._taken = 0

    def update(self, state: State) -> None:
        """Record what has changed. Claude records nothing before its first composer."""
        session, before = self._session, dict(self._session)
        if state.screen in ("starting", "dialog") and "status" not in session:
            return
        for text in state.submitted[self._taken :]:
            row = {"type": "user", "timestamp": datetime.now(UTC).isoformat()}
            if text == "/clear":
                session |= {"sessionId": str(uuid.uuid4()), "sessionSince": _now()}
                session.pop("promptedAt", None)
            else:
                session["promptedAt"] = _now()
            self._log(row | {"message": {"role": "user", "content": text}})
        self._taken = len(state.submitted)
        status = "waiting" if state.screen != "composer" else "busy" if state.working else "idle"
        if status != session.get("status"):
            session |= {"status": status, "statusUpdatedAt": _now()}
        if session != before:
            draft = self._config / "sessions" / f"{os.getpid()}.new"
            draft.parent.mkdir(parents=True, exist_ok=True)
            draft.write_text(json.dumps(session))
            draft.replace(draft.with_suffix(".json"))

    def _log(self, line: dict[str, object]) -> None:
        folder = self._config / "projects" / re.sub("[^A-Za-z0-9]", "-", os.getcwd())
        folder.mkdir(parents=True, exist_ok=True)
        with open(folder / f"{self._session['sessionId']}.jsonl", "a") as log:
            log.write(json.dumps(line) + "\n")


def _now() -> int:
    return int(time.time() * 1000)


def _own_start() -> str:
    if sys.platform == "linux":
        return Path("/proc/self/stat").read_text().rpartition(")")[2].split()[19]
    with os.popen(f"LC_ALL=C TZ=UTC ps -o lstart= -p {os.getpid()}") as ps:
        return ps.read().strip()
