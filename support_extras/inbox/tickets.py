"""Reading ticket files: JSON here, and CSV and email by the readers beside this one."""

import json
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from agent.terminal import warn
from support_extras.inbox.fields import keeping_repeats, ticket_fields, unwrap
from support_extras.inbox.mail import read_email
from support_extras.inbox.spreadsheet import open_text, read_csv
from tools.files import InputError, reading, validate
from tools.ticket import Ticket

MAX_BAD_IN_A_ROW = 10_000

# Where in the file, and what stood there: a ticket or its fields, or why they could not be read.
Entries = Iterator[tuple[str, Any]]


def read_tickets(
    path: Path, knows: Callable[[str], bool] = lambda customer_id: True
) -> Iterator[Ticket | InputError]:
    """Every ticket in a file. Errors are yielded, not raised, so one bad entry loses no others."""
    count = last_good = 0
    noted: set[str] = set()
    try:
        with reading(path):
            for count, (where, entry) in enumerate(_entries(path), 1):
                try:
                    ticket, unread = _ticket(entry, where, knows)
                    if new := unread - noted:  # one of them may hold the customer's words
                        warn(f"note: {where}: not read: {', '.join(sorted(new))}.")
                        noted |= new
                    yield ticket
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
    readers = {".json": _json, ".jsonl": _json_lines, ".ndjson": _json_lines}
    readers |= {".csv": read_csv, ".tsv": read_csv, ".eml": read_email}
    if reader := readers.get(path.suffix.lower()):
        return reader(path)
    raise InputError(
        f"{path}: expected a .json, .jsonl, .csv, .tsv or .eml file. "
        'Save a spreadsheet as "CSV UTF-8", and an email as .eml.'
    )


def _json(path: Path) -> Entries:
    with open_text(path) as file:
        text = file.read()
    try:
        data = json.loads(text, object_pairs_hook=keeping_repeats) if text.strip() else []
    except json.JSONDecodeError as error:
        if error.msg == "Extra data" and "\n" not in text[: error.pos].strip():
            return _json_lines(path)  # JSON Lines under the name .json
        raise
    data = unwrap(data)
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
                    entry = json.loads(line, object_pairs_hook=keeping_repeats)
                except (ValueError, RecursionError) as error:
                    entry = InputError(f"not valid JSON: {getattr(error, 'msg', error)}")
                yield f"{path}, line {number}", entry


def _ticket(entry: Any, where: str, knows: Callable[[str], bool]) -> tuple[Ticket, set[str]]:
    entry, unread = unwrap(entry), set[str]()
    if isinstance(entry, InputError):
        raise type(entry)(f"{where}: {entry}")
    if isinstance(entry, dict):
        try:
            fields, unread = ticket_fields(entry, where, knows)
        except RecursionError:
            raise InputError(f"{where}, body: nested too deeply.") from None
        entry = validate(Ticket, fields, where)
    if not isinstance(entry, Ticket):
        raise InputError(f'{where}: expected a ticket like {{"body": "…"}}, got {entry!r:.60}')
    if entry.customer_id and not knows(entry.customer_id):
        warn(f"warning: {where}: {entry.customer_id!r} is not a known customer.")
    return entry, unread
