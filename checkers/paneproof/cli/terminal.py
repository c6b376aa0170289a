"""Checklists and tables for a person. All text goes through `plain`, so none of it is markup."""

from collections.abc import Iterable, Sequence
from itertools import compress

from rich.console import Console, RenderableType
from rich.table import Table
from rich.text import Text

from paneproof.core.errors import PaneproofError, Refused, without_command
from paneproof.core.model import Json
from paneproof.core.text import inert
from paneproof.core.verdict import Proof, Refusal, Verdict

_CELL_WIDTH = 24
_WIDE = 110  # columns; a narrower terminal gets shorter cells


def plain(text: object, style: str = "") -> Text:
    return Text(inert(str(text)), style)


def show(*parts: RenderableType, err: bool = False) -> None:
    for part in parts:
        Console(stderr=err, highlight=False).print(part)


def show_groups(groups: Sequence[tuple[str, Sequence[tuple[Sequence[str], str]]]]) -> None:
    """Rows under headings. A row's last cell is cut to fit, unless the row gives it a style."""
    console = Console(highlight=False)
    limit = _CELL_WIDTH if console.width >= _WIDE else _CELL_WIDTH * 2 // 3
    columns = zip(*(cells[:-1] for _, rows in groups for cells, _ in rows), strict=True)
    widths = [max(_shortened(cell, limit).cell_len for cell in column) for column in columns]
    for heading, rows in groups:
        console.print(plain(heading, "bold"))
        for (*cells, last), style in rows:
            line = Text("  ")
            for cell, width in compress(zip(cells, widths, strict=True), widths):
                line += (text := _shortened(cell, width)) + " " * (width - text.cell_len + 2)
            room = max(console.width - line.cell_len, 8)
            console.print(line + (plain(last, style) if style else _shortened(last, room)))


def show_panes(headings: Sequence[str], rows: Sequence[tuple[Sequence[str], str, str]]) -> None:
    """A table that fits the terminal. Each row has its cells, its verdict's colour, and remarks.

    The last cell is cut to the room that is left, and the remarks wrap below their row.
    """
    lines, console = [(headings, "bold", ""), *rows], Console(highlight=False)
    limit = _CELL_WIDTH if console.width >= _WIDE else _CELL_WIDTH // 2
    cells = [[_shortened(cell, limit) for cell in row[:-1]] for row, _, _ in lines]
    widths = [max(cell.cell_len for cell in column) for column in zip(*cells, strict=True)]
    is_filled = [any(column[1:]) for column in zip(*cells, strict=True)]
    room = console.width - sum(width + 2 for width in compress(widths, is_filled))
    for number, (row, (whole, colour, remarks)) in enumerate(zip(cells, lines, strict=True)):
        row[-1].stylize(colour)
        for cell, width in zip(row, widths, strict=True):
            cell.pad_right(width - cell.cell_len)
        line = Text("  ").join([*compress(row, is_filled), _shortened(whole[-1], max(room, 8))])
        console.print(line, soft_wrap=True, style="" if number else "bold")
        for part in plain(remarks, colour).wrap(console, console.width - 6) if remarks else ():
            part.rstrip()
            console.print(Text(" " * 6) + part, soft_wrap=True)


def _shortened(cell: str, width: int) -> Text:
    """A path's end says more than its start, and a name's start more than its end."""
    text = plain(cell)
    if text.cell_len > width and cell.startswith(("/", "~")):
        text = Text(f"…{text.plain[1 - width :]}")
    text.truncate(width, overflow="ellipsis")
    return text


def show_command(label: str, command: str, *, err: bool = False, style: str = "cyan") -> None:
    """On one line however long, so that it can be copied."""
    Console(stderr=err).print(plain(f"{label} ", "bold") + plain(command, style), soft_wrap=True)


def checklist(verdicts: Iterable[Verdict]) -> Table:
    """What was proved, then what could not be checked, then each refusal with its way out."""
    table = Table.grid(padding=(0, 1), pad_edge=True)
    table.add_column(no_wrap=True)
    table.add_column(overflow="fold")
    helped: set[str] = set()
    for verdict in sorted(
        verdicts, key=lambda v: (isinstance(v, Refusal), not isinstance(v, Proof))
    ):
        if isinstance(verdict, Proof):
            table.add_row(plain("✓", "green"), plain(verdict.claim))
        elif isinstance(verdict, Refusal):
            rule = verdict.rule
            head = plain(f"{rule.code} {rule.name}: ", "bold red")
            table.add_row(plain("✗", "bold red"), Text.assemble(head, plain(verdict.message)))
            if rule.help not in helped:
                table.add_row("", Text.assemble(plain("help: ", "bold cyan"), plain(rule.help)))
            helped.add(rule.help)
        else:
            table.add_row(plain("·", "dim"), plain(f"Not checked: {verdict.claim}", "dim"))
    return table


def table(*headings: str) -> Table:
    made = Table(box=None, pad_edge=False, header_style="bold")
    for heading in headings:
        made.add_column(heading, overflow="fold")
    return made


def show_error(error: PaneproofError, in_full: bool = True) -> None:
    if not isinstance(error, Refused):
        show_failure(error.message, error.details)
        return
    show(checklist(error.verdicts if in_full else error.refusals), err=True)
    if done := error.details.get("done"):
        show(plain(f"So far: {'; '.join(done)}."), err=True)
    if command := error.details.get("next"):
        show_command("next:", command, err=True)


def show_failure(message: str, details: Json) -> None:
    message = without_command(message, details)
    show(Text.assemble(plain("error: ", "bold red"), plain(message)), err=True)
    for help in dict.fromkeys(refusal["help"] for refusal in details.get("refusals", [])):
        show(Text.assemble(plain("help: ", "bold cyan"), plain(help)), err=True)
    if command := details.get("next"):
        show_command("next:", command, err=True)
