"""The rows of a CSV file, each under the names in its header."""

import csv
import re
from collections.abc import Iterator
from io import TextIOWrapper
from itertools import chain, islice
from pathlib import Path
from typing import Any, TextIO

from agent.terminal import warn
from support_extras.inbox.fields import KNOWN, NAMES, keeping_repeats
from tools.files import MAX_FIELDS, MAX_FILE_BYTES, InputError, field_name

HEADER_WITHIN_LINES = 20
_OPEN_QUOTE = 'a quote (") is not closed. Inside a quoted cell, write it twice ("").'


def open_text(path: Path) -> TextIO:
    """A stray byte is kept for `validate` to refuse, so that it spoils only its own entry."""
    file = path.open("rb")
    if b"\0" in file.peek()[:100]:  # UTF-16, or no text at all
        file.close()
        raise UnicodeError
    return TextIOWrapper(file, "utf-8-sig", "surrogateescape", newline="")


def read_csv(path: Path) -> Iterator[tuple[str, Any]]:
    # Ticket refuses a long body. If csv did, it would lose its place in the middle of the cell.
    csv.field_size_limit(MAX_FILE_BYTES)
    with open_text(path) as file:
        top = list(islice(file, HEADER_WITHIN_LINES))
        if not "".join(top).strip():
            return
        above, delimiter = _find_header(top, path)
        rows = _rows(chain(top[above:], file), delimiter, above + 1, path)
        header = _header(next(rows)[1] or [], path)
        for line, cells in rows:
            entry = InputError(_OPEN_QUOTE) if cells is None else _entry(cells, header, delimiter)
            if entry:
                yield f"{path}, line {line}", entry


def _rows(
    lines: Iterator[str], delimiter: str, first: int, path: Path
) -> Iterator[tuple[int, list[str] | None]]:
    """Each row's line and its cells, which are None if its quotes do not pair up."""
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    while True:
        line = first + reader.line_num
        try:
            yield line, next(reader)
        except StopIteration:
            return
        except csv.Error:
            if first + reader.line_num > line + 1:  # it ran on, so the next row could be anywhere
                raise InputError(f"{path}, line {line}: {_OPEN_QUOTE}") from None
            yield line, None


def _find_header(lines: list[str], path: Path) -> tuple[int, str]:
    """The line and delimiter that give the most known names. Above it are titles or `sep=;`."""

    def known_names(number: int, delimiter: str) -> int:
        rows = csv.reader([lines[number][:50_000]], delimiter=delimiter, skipinitialspace=True)
        return len(KNOWN.intersection(map(field_name, next(rows))))

    choices = [(n, d) for n, line in enumerate(lines) if line.strip() for d in ",;\t|"]
    above, delimiter = max(choices, key=lambda choice: known_names(*choice))
    if any(known_names(number, delimiter) for number in range(above)):
        warn(f"warning: {path}: the header is line {above + 1}. Nothing above it is read.")
    return above, delimiter


def _header(cells: list[str], path: Path) -> list[str]:
    if len(cells) > MAX_FIELDS:
        raise InputError(f"{path}: {len(cells):,} columns, over the limit of {MAX_FIELDS:,}.")
    header = [field_name(cell[:200]) for cell in cells]
    if not set(header) & set(NAMES["body"]):
        raise InputError(
            f"{path}: no body column among {', '.join(cells)!r:.200}. "
            "Export the message too, in a column named body or description."
        )
    if twice := [name for name in header if name in KNOWN and header.count(name) > 1]:
        raise InputError(f"{path}: two columns are named {twice[0]}. Rename one.")
    return header


def _entry(cells: list[str], header: list[str], delimiter: str) -> Any:
    """None for an empty row, and for the header again, as in exports that were joined."""
    pairs = list(zip(header, cells, strict=False))
    is_header = all(field_name(cell[:200].lstrip("\ufeff")) == name for name, cell in pairs)
    if is_header or not "".join(cells).strip():
        return None
    named = max(number for number, name in enumerate(header, 1) if name)
    if len(cells) > len(header) or "".join(cells[named:]).strip():
        return InputError(
            f"{len(cells)} cells, but the header names {named}. "
            f"Put quotes around text that holds {delimiter!r} or a line break."
        )
    # A later stray quote (a 12" pan) can close an unclosed one, and join two customers' rows.
    # That is valid CSV. The only sign is a line in a cell that starts as this row does.
    shape = re.sub(r"\d+", r"\\d+", re.escape(cells[0][:100]))
    several_lines = [cell for cell in cells if "\n" in cell and r"\d+" in shape]
    next_row = rf"\n{shape}{re.escape(delimiter)}(?!\d{{3}}\b)\S"
    if any(re.search(next_row, cell) for cell in several_lines):
        return InputError(f"one cell seems to hold further rows, as if {_OPEN_QUOTE}")
    return keeping_repeats(pairs)
