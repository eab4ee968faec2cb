"""Tickets from spreadsheets and mail programs."""

import csv
import re
from codecs import BOM_UTF8
from collections import deque
from collections.abc import Iterator
from email import message_from_bytes
from email.header import decode_header
from email.message import Message
from email.policy import Compat32
from itertools import chain, count, islice
from pathlib import Path
from typing import Any, NamedTuple

import webencodings  # type: ignore[import-untyped]

from agent.terminal import warn
from support_extras.inbox._fields import KNOWN, NAMES, Email, Skipped, address, keeping_repeats
from support_extras.inbox._markup import MAX_MARKUP, html_text
from tools.files import MAX_FILE_BYTES, InputError, field_name, open_text

_Entries = Iterator[tuple[str, Any]]

# --- CSV ---

HEADER_WITHIN_LINES, MAX_COLUMNS = 20, 1_000
MAX_ROW_BREAKS = 2_000_000  # delimiters and line breaks, each of which costs memory


def read_csv(path: Path) -> _Entries:
    # Ticket refuses a long body. If csv did, it would lose its place in the middle of the cell.
    csv.field_size_limit(MAX_FILE_BYTES)
    with open_text(path) as file:
        top = list(islice(file, HEADER_WITHIN_LINES))
        if not "".join(top).strip():
            return
        start, delimiter = _find_header(top)
        rows = _rows(path, chain(top[start:], file), delimiter, start + 1)
        if len(cells := next(rows).cells) > MAX_COLUMNS:
            raise InputError(f"{path}: {len(cells):,} columns, over the limit of {MAX_COLUMNS:,}.")
        header = [field_name(cell[:200]) for cell in cells]
        if not set(header) & set(NAMES["body"]):
            raise InputError(
                f"{path}: no body column in {top[start].strip()!r:.200}. Export the message too, "
                f"in a column named one of: {', '.join(NAMES['body'])}."
            )
        if twice := [name for name in header if name in KNOWN and header.count(name) > 1]:
            raise InputError(f"{path}: two columns are named {twice[0]}. Rename one.")
        if any(_names(line, delimiter) for line in top[:start]):
            warn(f"warning: {path}: the header is line {start + 1}. Nothing above it is read.")
        for row in rows:
            where = f"{path}, line {row.first}"
            if row.last > row.first:
                where = f"{path}, lines {row.first}-{row.last}"
            if problem := _problem(row, header, delimiter):
                yield where, InputError(problem)
            elif "".join(row.cells).strip() and not _is_header(row, header):
                yield where, keeping_repeats(zip(header, row.cells, strict=False))


def _find_header(lines: list[str]) -> tuple[int, str]:
    """The line and delimiter that give the most known names. Above it are titles or `sep=;`."""
    choices = ((n, d) for n, line in enumerate(lines) if line.strip() for d in ",;\t|")
    return max(choices, key=lambda choice: _names(lines[choice[0]], choice[1]))


def _names(line: str, delimiter: str) -> int:
    cells = next(csv.reader([line[:50_000]], delimiter=delimiter, skipinitialspace=True))
    return len(KNOWN.intersection(map(field_name, cells)))


class _Row(NamedTuple):
    first: int
    last: int
    cells: list[str]
    broken: bool = False  # its quotes do not pair up
    suspect: bool = False  # it lies where a broken row's quote ran on


def _rows(path: Path, lines: Iterator[str], delimiter: str, number: int) -> Iterator[_Row]:
    """csv.reader, except that the lines an unclosed quote ran over are read again."""
    again: deque[str] = deque()
    taken: list[str] = []
    suspect_until = 0

    def feed() -> Iterator[str]:
        breaks = 0
        while line := (again.popleft() if again else next(lines, "")):
            if (breaks := breaks + 1 + line.count(delimiter)) > MAX_ROW_BREAKS:
                limit = f"{MAX_ROW_BREAKS:,} delimiters and line breaks"
                raise InputError(f"{path}, line {number}: the row is over the limit of {limit}.")
            taken.append(line)
            yield line

    while True:
        taken.clear()
        reader = csv.reader(feed(), delimiter=delimiter, skipinitialspace=True, strict=True)
        try:
            cells = next(reader)
        except StopIteration:
            return
        except csv.Error:
            if (last := number + len(taken) - 1) > suspect_until:  # once only, to stay linear
                suspect_until = last
                again.extendleft(reversed(taken[1:]))
                del taken[1:]
            yield _Row(number, number + len(taken) - 1, [], broken=True)
        else:
            yield _Row(number, number + len(taken) - 1, cells, suspect=number <= suspect_until)
        number += len(taken)


def _is_header(row: _Row, header: list[str]) -> bool:
    """Exports that were joined end to end repeat their header."""
    pairs = zip(row.cells, header, strict=False)
    return all(field_name(cell[:200].lstrip("\ufeff")) == name for cell, name in pairs)


def _problem(row: _Row, header: list[str], delimiter: str) -> str | None:
    """Why these cells may not be the ticket as it was written."""
    if row.broken:
        return 'a quote (") is not closed. Inside a quoted cell, write it twice ("").'
    if not "".join(row.cells).strip():
        return None
    named = max(n for n, name in enumerate(header, 1) if name)
    too_many = len(row.cells) > len(header) or "".join(row.cells[named:]).strip()
    if too_many or (row.suspect and len(row.cells) < named):
        return (
            f"{len(row.cells)} cells, but the header names {named}. "
            f"Put quotes around text that holds {delimiter!r} or a line break."
        )
    # A later stray quote (a 12" pan) can close an unclosed one. That is valid CSV, and the only
    # sign is a line inside the cell that starts like this row does: t_2, after t_1.
    shape = re.sub(r"\d+", r"\\d+", re.escape(row.cells[0][:100]))
    if row.last > row.first and r"\d+" in shape:
        next_row = re.compile(rf"[\r\n]{shape}{re.escape(delimiter)}(?!\d{{3}}\b)\S")
        if any(next_row.search(cell) for cell in row.cells):
            return 'one cell seems to hold further rows. Look for a quote (") that is not closed.'
    return None


# --- Email ---

MAX_EMAIL_LINES, MAX_EMAIL_PARTS, MAX_HEADER = 600_000, 200, 10_000

_ENCODED_WORDS = re.compile(r"(=\?[^?\s]+\?[bq]\?[^?]*\?=(\s+(?==\?))?)+", re.I)
# The line above a quoted thread, as a program writes it: a date, and a time or an address.
# Only in Gmail's exact form is the line itself sure not to be a sentence of the customer's.
_ATTRIBUTION = re.compile(r"(?=.*(\d{4}|\d/\d))((> )?On .*(\d:\d\d|@).* wrote|.*:\d\d .*@\S+>\D*):")
_GMAILS = re.compile(r"On \w{3}, (\d+ \w+|\w+ \d+,) \d{4}[^.!?<]*<\S+> wrote:")
_QUOTED = re.compile(r">[ >]|>?$")


class _RawHeaders(Compat32):
    """The default policy decodes headers itself, and knows too few of mail's charset labels."""

    def header_fetch_parse(self, name: str, value: str) -> str:
        if len(value) > MAX_HEADER:
            raise ValueError(f"its {name} header is over the limit of {MAX_HEADER:,} characters")
        return _decode(value.replace("\n", "").encode("ascii", "surrogateescape"), "utf-8")


def read_email(path: Path) -> _Entries:
    if not (raw := path.read_bytes().removeprefix(BOM_UTF8).lstrip()):
        return
    try:
        message = _parse(raw)
        subject = _subject(message)
        if not (subject or message["From"]):
            raise ValueError("no From or Subject header. Save it as an email, in UTF-8")
        if sign := _sent_by_a_program(message):
            yield str(path), Skipped(f"skipped, as an automatic reply or a bounce ({sign}).")
            return
        if not (body := _visible(message, str(address(message.get("From", "")))).strip()):
            subject, body = "", subject
        if not body.strip():
            raise ValueError("it has no text and no subject, and attachments are not read")
        fields = Email(id=message.get("Message-ID", "").strip("<> "), subject=subject, body=body)
        fields.update({name: message.get(name, "") for name in ("From", "Reply-To")})
    except Exception as error:  # the email package has no one exception for a malformed message
        raise InputError(f"{path}: cannot be read as an email: {error}") from None
    if "\ufffd" in subject + body:
        warn(f"warning: {path}: some bytes do not fit the email's charset, and are read as \ufffd.")
    if unread := [p.get_content_type() for p in message.walk() if _is_attachment(p)]:
        warn(f"warning: {path}: attachments are not read ({', '.join(sorted(set(unread))):.200}).")
    yield str(path), fields


def _parse(raw: bytes) -> Message:
    parts = count()

    def part(policy: Any = None) -> Message:
        if next(parts) > MAX_EMAIL_PARTS:
            raise ValueError(f"over the limit of {MAX_EMAIL_PARTS} parts")
        return Message(policy)

    if max(raw.count(b"\n"), raw.count(b"\r")) > MAX_EMAIL_LINES:
        raise ValueError(f"over the limit of {MAX_EMAIL_LINES:,} lines")
    # A space or a bare CR after quoted-printable's '=' would split or cut the text.
    raw = b"\n".join(line.rstrip() for line in raw.splitlines())
    message = message_from_bytes(raw, part, policy=_RawHeaders())
    if sum(len(p.get_payload(decode=True)) for p in message.walk() if _is_text(p)) > MAX_MARKUP:
        raise ValueError(f"its text is over the limit of {MAX_MARKUP:,} bytes, markup included")
    return message


def _decode(data: bytes, label: str | None) -> str:
    """A browser's table says what a label means in practice: iso-8859-1 is Windows' larger set."""
    label = label if label and label != "unknown-8bit" else "utf-8"
    if webencodings.LABELS.get(label) not in (None, "replacement"):  # it leaves out utf-7 and such
        label = webencodings.lookup(label).codec_info.name
    return data.decode(label, "replace").removeprefix("\ufeff")


def _subject(message: Message) -> str:
    def decoded(words: re.Match[str]) -> str:
        return "".join(_decode(data, label) for data, label in decode_header(words[0]))

    return _ENCODED_WORDS.sub(decoded, message.get("Subject", ""))


def _sent_by_a_program(message: Message) -> str | None:
    """The header that says so. To answer such mail can start a loop."""
    signs = {
        # A contact form is auto-generated too, but names a person to reply to.
        "Auto-Submitted": "auto-replied" if message["Reply-To"] else "auto-",
        "Content-Type": "multipart/report",
        "Return-Path": "<>",
        "From": "(.*<)?mailer-daemon(@|$)",
        "Precedence": "auto_reply",
        "X-Failed-Recipients": ".*@",
        **dict.fromkeys(["X-Autoreply", "X-Autorespond"], r"(?!(no?|none|false|off|0)\b)\S"),
    }
    found = (n for n, sign in signs.items() if re.match(sign, message.get(n, "").strip(), re.I))
    return next((f"{name}: {message[name]:.60}" for name in found), None)


def _is_attachment(part: Message) -> bool:
    return not part.is_multipart() and part.get_content_disposition() == "attachment"


def _is_text(part: Message) -> bool:
    """A multipart whose boundary is wrong has no parts, and is read as it stands."""
    is_inline = not part.is_multipart() and not _is_attachment(part)
    return is_inline and part.get_content_maintype() in ("text", "multipart")


def _visible(part: Any, sender: str) -> str:
    """The text a mail program would show. A picture can split it into several parts."""
    if _is_text(part):
        text = _decode(part.get_payload(decode=True), part.get_content_charset())
        text = html_text(text) if part.get_content_subtype() == "html" else text
        return _without_thread(text, sender)
    texts = [_visible(inner, sender) for inner in part.get_payload()] if part.is_multipart() else []
    if part.get_content_type() == "message/rfc822":
        texts = ["Begin forwarded message:", *map(_subject, part.get_payload()), *texts]
        return "\n".join(filter(None, texts))
    if part.get_content_subtype() == "alternative" and texts:  # one of them may be a stub
        fullest = max(texts, key=lambda text: len(_words(text)))
        texts = [fullest, *(text for text in texts if not _repeats(text, fullest))]
    return "\n\n".join(filter(None, texts))


def _words(text: str) -> list[str]:
    return re.findall(r"[^\W_]+", text)


def _repeats(text: str, other: str) -> bool:
    """Whether its words are all in the other, in order."""
    rest = iter(_words(other))
    return all(word in rest for word in _words(text))


def _without_thread(text: str, sender: str) -> str:
    """Drop the '>' lines right below an attribution to someone else. All else may be their own."""
    kept, in_thread = [""], False
    for line in map(str.rstrip, text.splitlines()):
        if in_thread and _QUOTED.match(line):
            if line and _GMAILS.fullmatch(kept[-1]):
                kept[-1] = ""
        else:
            kept.append(line)
            if line == "wrote:" or (line.endswith("> wrote:") and "On " not in line):
                line = f"{kept[-2][:200]} {line}"  # it wrapped
            in_thread = len(line) < 200 and bool(_ATTRIBUTION.fullmatch(line))
            in_thread = in_thread and not (sender and sender.lower() in line.lower())
    return re.sub(r"\n{3,}", "\n\n", "\n".join(kept)).strip() or text.strip()
