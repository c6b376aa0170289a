"""What a person gives: an assignment, a reason, an authorization. Each is checked here."""

import os
import re
from collections.abc import Sequence
from typing import NamedTuple

from msgspec.structs import replace

from paneproof.agents.codex.resume import TAKES_A_VALUE
from paneproof.core.errors import PaneproofError
from paneproof.core.model import File, Json, sha256
from paneproof.core.text import quoted
from paneproof.dispatch.advice import BLANKS, FILL_IN
from paneproof.dispatch.checks.prompt import OUR_ENDING, prompt_hash
from paneproof.dispatch.foreman.paths import canonical
from paneproof.executor.desk import StrPath
from paneproof.executor.new_pane import agent_name
from paneproof.host import files

EFFORTS = ("low", "medium", "high", "xhigh")
DEFAULT_REASON = "The pane is gone."  # of a dismissal
_ROLE, _MODEL = r"[A-Za-z][A-Za-z0-9_#-]{0,63}", r"[A-Za-z0-9][A-Za-z0-9._/-]{0,127}"


class Order(NamedTuple):
    """One assignment. `codex_args` go to Codex as they are; nothing is added to them."""

    task: str
    role: str
    common: StrPath
    brief: StrPath
    model: str
    effort: str | None
    report: StrPath
    cwd: StrPath = "."
    codex_args: Sequence[str] = ()
    source: str | None = None  # who authorized the task, or where; give it with `quote`
    quote: str | None = None


class Plan(NamedTuple):
    """What an order comes to: its prompt, its first row, and the copies of its two files."""

    prompt: str
    row: Json
    frozen: tuple[File, File]
    cwd: str


def plan(order: Order) -> Plan:
    """Reads the two files, and writes nothing."""
    cwd, report = _path(order.cwd), _path(order.report)
    if flaws := _flaws(order, cwd, report):
        raise PaneproofError("usage_error", f"{'; '.join(flaws)}.")
    common, brief = (
        _frozen_copy(files.require(_path(path), files.FROZEN_LIMIT))
        for path in (order.common, order.brief)
    )
    text = (
        f"Your role is {order.role.upper()}. First read the shared rules in {common.path} "
        f"and then carry out the brief in {brief.path} in full. Put your report in {report} "
        "when you are done."
    )
    hashed = prompt_hash(text, common.content, brief.content)
    metadata = f"model={order.model}, effort={order.effort or 'none'}, prompt_hash={hashed}"
    tier: Json = {"kind": "codex", "model": order.model, "effort": order.effort}
    tier |= {"launch_args": list(order.codex_args), "prompt_hash": hashed}
    name = agent_name(order.role)
    row: Json = {"id": name, "fingerprint": hashed, "role": order.role, "agent": name}
    row |= {"task": order.task, "provider": "codex", "worker_kind": "codex"}
    row |= {"common": common.path, "brief": brief.path}
    row |= {"context_before_send": {"tier": tier}, "paneproof": {"report": report, "cwd": cwd}}
    if order.source is not None or order.quote is not None:
        authorization = checked_authorization(order.source or "", order.quote or "")
        row["paneproof"]["authorization"] = authorization
    return Plan(f"{text} Launch metadata: {metadata}. {OUR_ENDING}", row, (common, brief), cwd)


def _frozen_copy(file: File) -> File:
    folder, name = os.path.split(file.path)
    stem, suffix = os.path.splitext(name)
    copy = f"{stem}.{sha256(file.content)[:16]}{suffix}"
    return replace(file, path=os.path.join(folder, ".dispatched", copy))


def _path(given: StrPath) -> str:
    """The prompt names it, and a screen drops what it cannot print."""
    if not (path := canonical(os.fspath(given))).isprintable():
        raise PaneproofError("usage_error", f"{path!a} has a character that no screen shows.")
    return path


def _flaws(order: Order, cwd: str, report: str) -> list[str]:
    args, is_task = order.codex_args, _is_line(order.task) and order.task == order.task.strip()
    holds = {
        "--task must be one line with no space at its ends": is_task,
        "--role must be one word of letters, digits and -_#": re.fullmatch(_ROLE, order.role),
        "--model must be letters, digits and ._/-": re.fullmatch(_MODEL, order.model),
        f"--effort must be one of {', '.join(EFFORTS)}": order.effort in (*EFFORTS, None),
        f"--cwd {quoted(cwd)} is not a folder": os.path.isdir(cwd),
        f"--report {quoted(report)} exists already": files.presence(report) is False,
        "an argument for Codex must be one line that is not empty": all(map(_is_line, args)),
    }
    flaws = [flaw for flaw, held in holds.items() if not held]
    # Codex would run such a word as a prompt of its own, before any origin is on record.
    for before, word in zip(["", *args], args, strict=False):
        if word == "--" or not (word.startswith("-") or before in TAKES_A_VALUE):
            flaw = f"{quoted(word)} is neither an option for Codex nor the value of a known one"
            flaws.append(f"{flaw} (write a value as --option=value)")
    return flaws


def _is_line(text: str) -> bool:
    return bool(text) and text.isprintable()


def checked_reason(given: str) -> str:
    if not (reason := given.strip()) or not reason.isprintable():
        raise PaneproofError("usage_error", "--reason must be one line that is not blank.")
    return reason


def checked_authorization(source: str, quote: str) -> Json:
    words = {"source": source.strip(), "quote": quote.strip()}
    for key, text in words.items():
        if not text or text.encode(errors="replace").decode() != text:
            raise PaneproofError("usage_error", f"--{key} must be UTF-8 text that is not blank.")
        if text in BLANKS.values():
            message = f"--{key} is still the placeholder {text}. {FILL_IN}"
            raise PaneproofError("usage_error", message)
    return words
