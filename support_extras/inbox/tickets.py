"""Reading ticket files: one JSON ticket, a list of them, or one a line."""

import json
from collections.abc import Callable, Iterator
from importlib import import_module
from pathlib import Path
from typing import Any

from agent.terminal import warn
from support_extras.inbox import _fields as fields
from tools.files import InputError, open_text, reading, validate
from tools.ticket import Ticket

MAX_BAD_IN_A_ROW = 10_000

# Where in the file, and what stood there: a ticket's fields, or why they could not be read.
Entries = Iterator[tuple[str, Any]]


def read_tickets(
    path: Path, knows: Callable[[str], bool] = lambda customer_id: True
) -> Iterator[Ticket | InputError]:
    """Every ticket in a file. Errors are yielded, not raised, so one bad entry loses no others."""
    count = last_good = 0
    try:
        with reading(path):
            for count, (where, entry) in enumerate(_entries(path), 1):
                try:
                    yield _ticket(entry, where, knows)
                    last_good = count
                except InputError as error:
                    yield error
                if count - last_good == MAX_BAD_IN_A_ROW:
                    raise InputError(f"{path}: {MAX_BAD_IN_A_ROW:,} bad entries in a row.")
        if not count:
            yield InputError(f"{path}: holds no tickets.")
    except InputError as error:
        yield InputError(f"{error} Nothing after entry {count} was read.") if count else error


def _entries(path: Path) -> Entries:
    suffix = path.suffix.lower()
    if suffix == ".json":
        return _json(path)
    if suffix in (".jsonl", ".ndjson"):
        return _json_lines(path)
    expected = "a .json or .jsonl file"
    if suffix in (".csv", ".tsv", ".eml"):
        return _imported(path, "read_email" if suffix == ".eml" else "read_csv")
    expected = fields.EXPECTED
    raise InputError(f"{path}: expected {expected}.")


def _imported(path: Path, reader: str) -> Entries:
    try:
        yield from getattr(import_module("support_extras.inbox.importers"), reader)(path)
    except ModuleNotFoundError as error:
        needed = (
            "support_extras/inbox/importers.py"
            if error.name == "support_extras.inbox.importers"
            else error.name
        )
        raise InputError(f"{path}: reading this needs {needed}.") from None


def _json(path: Path) -> Entries:
    with open_text(path) as file:
        text = file.read()
    try:
        data = json.loads(text) if text.strip() else []
    except json.JSONDecodeError as error:
        if error.msg == "Extra data" and "\n" not in text[: error.pos].strip():
            return _json_lines(path)  # JSON Lines under the name .json
        raise
    data = fields.unwrap(data)
    if isinstance(data, list):
        return ((f"{path}, entry {n}", entry) for n, entry in enumerate(data, 1))
    return iter([(str(path), data)])


def _json_lines(path: Path) -> Entries:
    with open_text(path) as file:
        for number, line in enumerate(file, 1):
            if number == 1 and line.lstrip().startswith("["):
                raise InputError(f"{path}: holds a JSON list, not a ticket a line. Name it .json.")
            if line.strip():
                try:
                    entry = json.loads(line)
                except (ValueError, RecursionError) as error:
                    entry = InputError(f"not valid JSON: {getattr(error, 'msg', error)}")
                yield f"{path}, line {number}", entry


def _ticket(entry: Any, where: str, knows: Callable[[str], bool]) -> Ticket:
    entry = fields.unwrap(entry)
    if isinstance(entry, InputError):
        raise type(entry)(f"{where}: {entry}")
    if not isinstance(entry, dict):
        raise InputError(f'{where}: expected a ticket like {{"body": "…"}}, got {entry!r:.60}')
    entry = fields.as_ticket(entry, where, knows)
    ticket = validate(Ticket, entry, where)
    if ticket.customer_id and not knows(ticket.customer_id):
        warn(f"warning: {where}: {ticket.customer_id!r} is not a known customer.")
    return ticket
