"""`closed`: lists the panes that were closed, and reads what one of them showed."""

import os
from collections import defaultdict
from typing import NamedTuple

import msgspec

from paneproof import documents
from paneproof.archive.read import Archive, read_archive
from paneproof.archive.write import ARCHIVE_NAME
from paneproof.context import Context
from paneproof.core import rules
from paneproof.core.errors import PaneproofError, Refused
from paneproof.core.model import Json, Look, Records, Screen, sha256
from paneproof.core.verdict import Place, Refusal
from paneproof.foreman.paths import our_folder
from paneproof.host import files, processes
from paneproof.panes.occupant import chain, occupant_name
from paneproof.panes.places import closed_folder
from paneproof.panes.receipts import CONFIRMED
from paneproof.panes.result import RECEIPT_LENGTH
from paneproof.screen.escapes import without_escapes
from paneproof.screen.safe import quoted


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
    look: Look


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
        except (Refused, ValueError, RecursionError):
            listed.append(Receipt(name[:RECEIPT_LENGTH], error=f"Its archive {name} is damaged."))
            continue
        receipt, terminal = receipt_of(name, saved.at, saved.look), saved.look.pane.terminal_id
        if name.removesuffix(".json") + CONFIRMED in names:
            confirmed.add(terminal)
            listed.append(receipt)
        elif not (saved.look.root and processes.may_be_alive(saved.look.root)):
            unconfirmed[terminal].append(receipt)
    # A run that was killed leaves archives with no confirmation. A pane's latest is its receipt.
    listed += [
        max(each, key=_closed_at) for key, each in unconfirmed.items() if key not in confirmed
    ]
    return sorted(listed, key=_closed_at)


def _closed_at(receipt: Receipt) -> tuple[str, str]:
    return receipt.at, receipt.receipt


def scrollback(receipt: str, context: Context | None = None) -> str:
    """All that the pane showed, without its styles. A recovery's receipt will do too."""
    _, archive = load_archive(receipt, context or Context())
    screen = archive.look.screen if isinstance(archive.look, Look) else None
    if not isinstance(screen, Screen):
        raise PaneproofError("usage_error", f"The pane of {receipt} was gone before it was read.")
    rows = without_escapes("\n".join(filter(None, [screen.covered, screen.text]))).split("\n")
    return "\n".join(row.rstrip() for row in rows).rstrip() + "\n"


def receipt_of(name: str, at: str, look: Look) -> Receipt:
    links, records = chain(look), look.records
    return Receipt(
        receipt=name[:RECEIPT_LENGTH],
        at=at,
        pane_id=look.pane.id,
        name=look.pane.name,
        folder=(links[-1].cwd if links else None) or look.pane.folder,
        occupant=occupant_name(look),
        conversations=tuple(c.id for c in records.conversations)
        if isinstance(records, Records)
        else (),
        scrollback_cut=look.is_cut,
    )


def load_archive(receipt: str, context: Context) -> tuple[str, Archive]:
    """The name and content of the one intact archive whose name starts with this id."""
    start = receipt.strip().lower()
    folders = [closed_folder(), *map(our_folder, context.paths.all_states)]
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
    document = documents.load("archive", file)
    try:
        return name, read_archive(document)
    except (LookupError, TypeError, ValueError):
        message = f"{path} does not hold the evidence of a {document['job']} job."
        raise Refused([Refusal(rules.ARCHIVE_ALTERED, message, Place(path))]) from None


def _names_in(folder: str) -> list[str]:
    try:
        return os.listdir(folder)
    except (FileNotFoundError, NotADirectoryError):
        return []
    except OSError as error:
        raise PaneproofError("state_error", f"{folder} cannot be read: {error.strerror}.") from None
