"""From an entry in a help desk's export to a ticket's fields: who wrote, and what they wrote."""

import re
from collections.abc import Callable, Iterable, Iterator
from email.utils import parseaddr
from html import unescape
from typing import Any

from tools.files import InputError, field_name

MAX_MARKUP = 2_000_000  # characters, before tags and quoted threads are taken out

# What help desks call each field, best name first. Never `reply_to`: it is not who wrote.
NAMES = {
    "ticket_id": ["ticket_id", "id", "ticket_number", "ticket_#", "number"],
    "subject": ["subject", "title", "ticket_subject", "ticket_title"],
    "body": [
        *["body", "description_text", "description", "message", "text", "content", "body_text"],
        *["plain_body", "html_body", "body_html", "ticket_description", "ticket_body"],
    ],
    "customer_id": [
        *["customer_id", "requester_email", "customer_email", "primary_customer_email"],
        *["email", "e_mail", "email_address", "from", "requester_id", "customer", "requester"],
        *["contact_email", "from_email", "from_address", "sender_email", "sender"],
    ],
    "order_id": ["order_id", "order_number", "order_#", "order"],
}
KNOWN = {name for names in NAMES.values() for name in names}
# Where later messages are, as objects. Bare text under such a name is often a note by staff.
_LATER = ["comment", "comments", "conversations", "threads", "embedded_threads"]
_LATER += ["messages", "replies"]
_WORDS = [*NAMES["body"], *_LATER]
# An end tag, or a break that touches a word. Someone who writes about <br> puts a space before it.
_SIGN_OF_HTML = re.compile(r"</(p|div|span|[abiu]|em|strong|font|li|td|h\d|html)>|\S<br ?/?>", re.I)


def keeping_repeats(pairs: Iterable[tuple[str, Any]]) -> dict[str, Any]:
    """A dict in which a name that comes again, with another value, holds a list of both."""
    entry: dict[str, Any] = {}
    for name, value in pairs:
        entry[name] = [entry[name], value] if entry.get(name, value) != value else value
    return entry


def unwrap(data: Any) -> Any:
    """Help desks send {"tickets": […]} or {"ticket": {…}}, at times with comments beside it."""
    outer = {field_name(key): value for key, value in data.items()} if type(data) is dict else {}
    inner = outer.get("tickets") or outer.get("ticket", outer.get("tickets"))
    if outer.keys() & NAMES["body"] and outer.keys() & KNOWN != {"message"}:  # may be just "OK"
        return data
    if isinstance(inner, dict):
        return keeping_repeats([*inner.items(), *(p for p in outer.items() if p[0] in _WORDS)])
    return inner if isinstance(inner, list) else data


def ticket_fields(
    entry: dict[str, Any], where: str, knows: Callable[[str], bool]
) -> tuple[dict[str, Any], set[str]]:
    """The ticket's fields, and the names of the entry's that were not read."""
    given = _given(entry, where)
    unread = given.keys() - {*_WORDS, *NAMES["customer_id"]}
    fields = {}
    for field in "ticket_id", "subject", "order_id":
        if name := next((name for name in NAMES[field] if name in given), None):
            fields[field] = given[name]
            unread.remove(name)

    # A help desk's own number for a customer means nothing here, but their address may.
    if senders := [address(given[name]) for name in NAMES["customer_id"] if name in given]:
        fields["customer_id"] = next((s for s in senders if knows(str(s))), senders[0])

    texts: dict[str, str] = {}  # an export often has one message twice, as text and as HTML
    for name in _WORDS:
        for text in _texts(given.get(name), name, given.get("requester_id"), unread):
            text = _plain(text, where)
            texts.setdefault(" ".join(text.split()), text.strip())
    if not (body := "\n\n".join(filter(None, texts.values()))):
        raise InputError(f"{where}, body: missing or empty. Give it as body or description.")
    return fields | {"body": body}, unread


def address(sender: Any) -> Any:
    """'Jo <jo@example.com>' is jo@example.com, and the 12.0 of a spreadsheet is 12."""
    if not isinstance(sender, str | float) or len(text := str(sender).strip()) > 1_000:
        return sender
    if "@" not in text:
        return re.sub(r"^(\d+)\.0+$", r"\1", text)
    # parseaddr alone stops at the comma of 'Bloggs, Jo <…>'.
    return parseaddr(text[text.rfind("<") :] if text.endswith(">") else text[:320])[1] or text


def _given(entry: dict[str, Any], where: str) -> dict[str, Any]:
    """The fields that have a value, with {"requester": {"email": …}} as `requester_email`."""
    given: dict[str, Any] = {}
    for key, value in entry.items():
        flatten = isinstance(value, dict) and field_name(key[:100]) not in _WORDS
        for inner_key, item in value.items() if flatten else [("", value)]:
            name = field_name(f"{key[:100]} {inner_key[:100]}").strip("_")
            if item is None or (isinstance(item, str) and not item.strip()):
                continue
            if given.setdefault(name, item) != item and name in KNOWN:
                raise InputError(f"{where}, {name}: given twice, with different values.")
    return given


def _texts(value: Any, name: str, requester: Any, unread: set[str]) -> Iterator[str]:
    """The customer's texts in a field, however nested. What it cannot place is put in `unread`."""
    if isinstance(value, list):
        for item in value:
            yield from _texts(item, name, requester, unread)
    elif isinstance(value, dict):
        post = {field_name(key[:100]): item for key, item in value.items()}
        if _by_staff(post, name, requester):
            unread.add(f"{name} by staff")
        elif inner_names := [inner for inner in (*_WORDS, "data") if post.get(inner)]:
            for inner in inner_names:
                yield from _texts(post[inner], inner, requester, unread)
        else:
            unread.add(name)
    elif value and name not in NAMES["body"]:
        unread.add(name)
    elif value:
        yield str(value)


def _by_staff(post: dict[str, Any], among: str, requester: Any) -> bool:
    ids = {str(address(who)) for who in (post.get("author_id"), requester) if who}
    return (
        post.get("public") is False
        or post.get("incoming") is False
        or post.get("private") is True
        or post.get("type") == "note"
        or ("threads" in among and post.get("type") in ("message", "reply", "lineitem"))
        or (len(ids) == 2 and "@" not in "".join(ids))
    )


def _plain(text: str, where: str) -> str:
    """Help desks put HTML in a field without saying so, and customers write about HTML."""
    if len(text) > MAX_MARKUP:
        raise InputError(f"{where}, body: over the limit of {MAX_MARKUP:,} characters.")
    if _SIGN_OF_HTML.search(text):
        from support_extras.inbox.markup import html_text  # slow to import

        return html_text(text, keep_hidden=True)
    # Only with its semicolon, or the &copy=2 of an address would become ©=2.
    return re.sub(r"&#?\w{2,8};", lambda entity: unescape(entity[0]), text)
