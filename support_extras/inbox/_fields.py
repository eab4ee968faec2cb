"""From a help desk's export to a ticket's own fields: who wrote, and all that they wrote."""

import re
from collections.abc import Callable, Iterable, Iterator
from email.utils import parseaddr
from typing import Any

from agent.terminal import warn
from support_extras.inbox._markup import field_text
from tools.files import InputError, field_name

# What help desks call each field, best name first.
NAMES = {
    "ticket_id": ["ticket_id", "id", "ticket_number", "ticket_#", "number"],
    "subject": ["subject", "title"],
    "body": ["body", "description_text", "description", "message", "text"],
    "customer_id": [
        *["customer_id", "requester_email", "customer_email", "primary_customer_email"],
        *["email", "e_mail", "email_address", "from", "requester_id", "customer", "requester"],
        *["contact_email", "from_email", "from_address", "sender_email", "sender", "reply_to"],
    ],
    "order_id": ["order_id", "order_number", "order_#", "order"],
}
KNOWN = {name for names in NAMES.values() for name in names}
# Where a customer's words may be: in a text, or in later messages that hold one.
_WORDS = [*NAMES["body"], "content", "body_text", "plain_body", "html_body", "body_html", "comment"]
_WORDS += ["comments", "conversations", "threads", "embedded_threads", "messages", "replies"]


class Skipped(InputError):
    """Sound input that must not be answered."""


class Email(dict[str, str]):
    """An entry whose body is plain text for certain."""


def keeping_repeats(pairs: Iterable[tuple[str, Any]]) -> dict[str, Any]:
    """A dict, in which a name that comes again for more of the customer's words loses none."""
    entry: dict[str, Any] = {}
    for name, value in pairs:
        entry[name] = [entry[name], value] if name in entry and name.lower() in _WORDS else value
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


def as_ticket(entry: dict[str, Any], where: str, knows: Callable[[str], bool]) -> dict[str, Any]:
    given = _given(entry, where)
    found = {field: [given[n] for n in names if n in given] for field, names in NAMES.items()}
    fields = {field: values[0] for field, values in found.items() if values}

    # A help desk's own number for a customer means nothing here, but their address may.
    if senders := [address(sender) for sender in found["customer_id"]]:
        fields["customer_id"] = next((s for s in senders if knows(str(s))), senders[0])
    elif (unread := [name for name in given if _may_name_sender(name, given)]) and not knows(""):
        warn(f"warning: {where}: no customer. If {unread[0]} names them, call it customer_id.")

    by_words: dict[str, str] = {}  # an export often has one message twice, as text and as HTML
    try:
        for name in _WORDS:
            for text in _texts(given.get(name), name, given.get("requester_id")):
                text = text if isinstance(entry, Email) else field_text(text)
                by_words.setdefault(" ".join(text.split()), text.strip())
    except (InputError, RecursionError) as error:
        raise InputError(f"{where}, body: {error}") from None
    if not (body := "\n\n".join(filter(None, by_words.values()))):
        raise InputError(f"{where}, body: missing or empty. Give it as {', '.join(NAMES['body'])}.")
    return fields | {"body": body}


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


def _may_name_sender(name: str, given: dict[str, Any]) -> bool:
    return name not in KNOWN and bool(
        re.search("customer|client|user|contact|requester|mail", name) or "@" in str(given[name])
    )


def address(sender: Any) -> Any:
    """'Jo <jo@example.com>' is jo@example.com, and the 12.0 of a spreadsheet is 12."""
    if not isinstance(sender, str | float) or len(text := str(sender).strip()) > 1_000:
        return sender
    if "@" not in text:
        return re.sub(r"^(\d+)\.0+$", r"\1", text)
    # parseaddr alone stops at the comma of 'Bloggs, Jo <…>'.
    return parseaddr(text[text.rfind("<") :] if text.endswith(">") else text[:320])[1] or text


def _texts(value: Any, name: str, requester: Any) -> Iterator[str]:
    """Every text in a field, however it is nested, unless it is marked as the staff's."""
    if isinstance(value, list):
        for item in value:
            yield from _texts(item, name, requester)
    elif isinstance(value, dict):
        post = {field_name(key[:100]): item for key, item in value.items()}
        # Under names that we do not know, whatever has a space in it may be words.
        names = [n for n in _WORDS if post.get(n)] or [n for n in post if " " in str(post[n])]
        for inner in [] if _by_staff(post, name, requester) else names:
            yield from _texts(post[inner], inner, requester)
    elif value and (name in NAMES["body"] or not re.fullmatch(r"\d\d?", str(value))):  # no count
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
