"""An email as a ticket: the text that a mail program would show, less the quoted thread."""

import re
from codecs import BOM_UTF8
from collections.abc import Iterator
from email import message_from_bytes, policy
from email.message import Message
from pathlib import Path
from typing import Any

from agent.terminal import warn
from support_extras.inbox.fields import MAX_MARKUP, address
from tools.files import InputError, validate
from tools.ticket import Ticket

MAX_LINES, MAX_HEADER = 600_000, 10_000

# What mail programs mean by these labels, under Python's names.
_CHARSETS = {
    "us-ascii": "cp1252",
    "iso-8859-1": "cp1252",
    "iso-8859-8-i": "iso-8859-8",
    "iso-8859-9": "cp1254",
    "windows-874": "cp874",
    "gb2312": "gb18030",
    "ks_c_5601-1987": "cp949",
    "shift_jis": "cp932",
    "unknown-8bit": "utf-8",
}
# The line above a quoted thread, as a program writes it: a date, and a time or an address.
# Only in Gmail's exact form is the line itself sure not to be a sentence of the customer's.
_ATTRIBUTION = re.compile(r"(?=.*(\d{4}|\d/\d))((> )?On .*(\d:\d\d|@).* wrote|.*:\d\d .*@\S+>\D*):")
_GMAILS = re.compile(r"On \w{3}, (\d+ \w+|\w+ \d+,) \d{4}[^.!?<]*<\S+> wrote:")
_QUOTED = re.compile(r">[\s>]|>?$")


class Skipped(InputError):
    """Sound input that must not be answered."""


def read_email(path: Path) -> Iterator[tuple[str, Any]]:
    if not (raw := path.read_bytes().removeprefix(BOM_UTF8).lstrip()):
        return
    try:
        message = _parse(raw)
        subject, sender = message.get("Subject", ""), address(message.get("From", ""))
        if not (subject or sender):
            raise ValueError("no From or Subject header. Save it as an email, in UTF-8")
        if sign := _sent_by_a_program(message):
            yield str(path), Skipped(f"skipped, as an automatic reply or a bounce ({sign}).")
            return
        if not (body := _visible(message, sender).strip()):
            subject, body = "", subject
        if not body.strip():
            raise ValueError("it has no text and no subject, and attachments are not read")
        name = message.get("Message-ID", "").strip("<> \t")
    except Exception as error:  # the email package has no one exception for a malformed message
        raise InputError(f"{path}: cannot be read as an email: {error}") from None
    if "\ufffd" in subject + body:
        warn(f"warning: {path}: some bytes do not fit the email's charset, and are read as \ufffd.")
    if unread := [p.get_content_type() for p in message.walk() if _is_attachment(p)]:
        warn(f"warning: {path}: attachments are not read ({', '.join(sorted(set(unread))):.200}).")
    # Mail servers vouch for From at most. Anyone can name a customer in Reply-To.
    fields = {"ticket_id": name, "subject": subject, "body": body, "customer_id": sender}
    yield str(path), validate(Ticket, fields, str(path))


def _parse(raw: bytes) -> Message:
    if max(raw.count(b"\n"), raw.count(b"\r")) > MAX_LINES:
        raise ValueError(f"over the limit of {MAX_LINES:,} lines")
    # A space or a bare CR after quoted-printable's '=' would split or cut the text.
    raw = b"\n".join(line.rstrip() for line in raw.splitlines())
    message = message_from_bytes(raw, policy=policy.default.clone(header_factory=_header))
    if sum(len(p.get_payload(decode=True)) for p in message.walk() if _is_text(p)) > MAX_MARKUP:
        raise ValueError(f"its text is over the limit of {MAX_MARKUP:,} bytes, markup included")
    return message


def _header(name: str, value: str) -> Any:
    """Only the subject is decoded. An id or an address has to stay as it was written."""
    if len(value) > MAX_HEADER:
        raise ValueError(f"its {name} header is over the limit of {MAX_HEADER:,} characters")
    if name.lower() != "subject":
        return value.encode("ascii", "surrogateescape").decode(errors="replace")
    value = re.sub(r"(?<==\?)[\w-]+(?=\?[bBqQ]\?)", lambda label: _charset(label[0]), value)
    return str(policy.default.header_factory(name, value))


def _charset(label: str) -> str:
    return _CHARSETS.get(label.lower(), label)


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
        charset = _charset(part.get_content_charset() or "utf-8")
        text = part.get_payload(decode=True).decode(charset, "replace").removeprefix("\ufeff")
        if part.get_content_subtype() == "html":
            from support_extras.inbox.markup import html_text  # slow to import

            text = html_text(text)
        return _without_thread(text, sender)
    texts = [_visible(inner, sender) for inner in part.get_payload()] if part.is_multipart() else []
    if part.get_content_type() == "message/rfc822":
        subjects = [inner["Subject"] for inner in part.get_payload()]
        return "\n".join(filter(None, ["Begin forwarded message:", *subjects, *texts]))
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
