"""`closed`: lists the panes that were closed, and reads what one of them showed."""

import os
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import msgspec

from paneproof.checks.agent import summary_of
from paneproof.checks.occupant import chain, occupant_name
from paneproof.core import rules
from paneproof.core.errors import PaneproofError, Refused
from paneproof.core.model import Json, Look, sha256
from paneproof.core.text import quoted
from paneproof.core.verdict import Place, Refusal
from paneproof.executor.archive import ARCHIVE_NAME, read_look
from paneproof.host import documents, files, processes
from paneproof.host.folders import closed_folder
from paneproof.panes.receipts import CONFIRMED
from paneproof.panes.result import RECEIPT_LENGTH
from paneproof.screen.escapes import without_escapes


class Receipt(NamedTuple):
    """One closed pane. If its archive is damaged, `error` says how and the rest is empty."""

    receipt: str
    at: str = ""
    pane_id: str = ""
    name: str = ""
    folder: str = ""
    occupant: str = ""
    conversations: tuple[str, ...] = ()  # each that may have been the pane's
    scrollback_cut: bool = False
    error: str | None = None

    def as_json(self) -> Json:
        return self._asdict()


class _Listed(msgspec.Struct):
    """The part of an archive that a listing needs."""

    at: str
    look: Json


def closed() -> list[Receipt]:
    """Every ordinary pane that was closed, the latest last."""
    names = set(_names_in(closed_folder()))
    listed: list[Receipt] = []
    confirmed: set[str] = set()  # terminals
    unconfirmed: dict[str, list[Receipt]] = defaultdict(list)  # by terminal
    for name in filter(ARCHIVE_NAME.fullmatch, names):
        try:
            file = files.require(os.path.join(closed_folder(), name), files.LARGE_LIMIT)
            saved = msgspec.json.decode(file.content, type=_Listed)
            look = read_look(saved.look)
            assert isinstance(look, Look)
        except (Refused, ValueError, RecursionError):
            listed.append(Receipt(name[:RECEIPT_LENGTH], error=f"Its archive {name} is damaged."))
            continue
        receipt, terminal = receipt_of(name, saved.at, look), look.pane.terminal_id
        if name.removesuffix(".json") + CONFIRMED in names:
            confirmed.add(terminal)
            listed.append(receipt)
        elif not (look.root and processes.may_be_alive(look.root)):
            unconfirmed[terminal].append(receipt)
    # A run that was killed leaves archives with no confirmation. A pane's latest is its receipt.
    listed += [
        max(each, key=_closed_at) for key, each in unconfirmed.items() if key not in confirmed
    ]
    return sorted(listed, key=_closed_at)


def _closed_at(receipt: Receipt) -> tuple[str, str]:
    return receipt.at, receipt.receipt


def scrollback(receipt: str, more_folders: Sequence[str]) -> str:
    """All that the pane showed, without its styles."""
    screen = load_archive(receipt, more_folders)[1]["look"].get("screen", {})
    if "text" not in screen:
        raise PaneproofError("usage_error", f"The pane of {receipt} was gone before it was read.")
    parts = screen.get("older", "").removesuffix("\n"), screen.get("covered"), screen["text"]
    rows = without_escapes("\n".join(filter(None, parts))).split("\n")
    return "\n".join(row.rstrip() for row in rows).rstrip() + "\n"


def receipt_of(name: str, at: str, look: Look) -> Receipt:
    links, summary = chain(look), summary_of(look)
    return Receipt(
        receipt=name[:RECEIPT_LENGTH],
        at=at,
        pane_id=look.pane.id,
        name=look.pane.name,
        folder=(links[-1].cwd if links else None) or look.pane.folder,
        occupant=occupant_name(look),
        conversations=tuple(c.id for c in summary.conversations) if summary else (),
        scrollback_cut=look.is_cut,
    )


def load_archive(receipt: str, more_folders: Sequence[str] = ()) -> tuple[str, Json]:
    """The name and content of the one intact archive whose name starts with this id."""
    start = receipt.strip().lower()
    folders = [closed_folder(), *more_folders]
    found = {
        name: os.path.join(folder, name)
        for folder in (folders if len(start) >= 4 else ())
        for name in _names_in(folder)
        if name.startswith(start) and ARCHIVE_NAME.fullmatch(name)
    }
    if len(found) != 1:
        count = "more than one receipt" if found else "no receipt"
        message = f"There is {count} {quoted(receipt)}. `paneproof closed` lists them."
        raise PaneproofError("usage_error", message)
    [(name, path)] = found.items()
    file = files.require(path, files.LARGE_LIMIT)
    if not sha256(file.content).startswith(name[:16]):
        message = f"{path} no longer has the digest that it was saved with."
        raise Refused([Refusal(rules.ARCHIVE_ALTERED, message, Place(path))])
    return name, documents.load("archive", file)


def _names_in(folder: str) -> list[str]:
    try:
        return os.listdir(folder)
    except (FileNotFoundError, NotADirectoryError):
        return []
    except OSError as error:
        raise PaneproofError("state_error", f"{folder} cannot be read: {error.strerror}.") from None
