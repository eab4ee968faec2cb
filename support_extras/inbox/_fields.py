"""From a help desk's export to a ticket's own fields: who wrote, and all that they wrote."""

import re
from collections.abc import Callable, Iterator
from email.utils import parseaddr
from typing import Any

from agent.terminal import warn
from support_extras.inbox._markup import field_text
from tools.files import InputError, field_name

EXPECTED = (
    'a .json, .jsonl, .csv, .tsv or .eml file. Save a spreadsheet as "CSV UTF-8", '
    "and an email as .eml"
)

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
_POSTS = ["comments", "conversations", "threads", "embedded_threads", "messages", "replies"]
_POST_TEXT = ["body_text", "plain_body", *NAMES["body"], "content", "html_body", "body_html"]


class Skipped(InputError):
    """Sound input that must not be answered."""


def unwrap(data: Any) -> Any:
    """Help desks send {"tickets": […]} or {"ticket": {…}}."""
    if isinstance(data, dict) and not any(field_name(key) in NAMES["body"] for key in data):
        for key, value in data.items():
            if field_name(key) in ("tickets", "ticket") and isinstance(value, list | dict):
                return value
    return data


def as_ticket(entry: dict[str, Any], where: str, knows: Callable[[str], bool]) -> dict[str, Any]:
    given = _given(entry, where)
    if "description_text" in given:
        given.pop("description", None)  # Freshdesk's HTML copy of it
    found = {field: [given[n] for n in names if n in given] for field, names in NAMES.items()}
    fields = {field: values[0] for field, values in found.items() if values}

    # A help desk's own number for a customer means nothing here, but their address may.
    if senders := [_address(sender) for sender in found["customer_id"]]:
        fields["customer_id"] = next((s for s in senders if knows(str(s))), senders[0])
    elif not knows("") and (unread := [name for name in given if _may_name_sender(name, given)]):
        warn(f"warning: {where}: no customer. If {unread[0]} names them, call it customer_id.")

    if isinstance(fields.get("body", ""), str):  # anything else is for Ticket to judge
        texts = [text for text in [*found["body"], *_posts(given)] if isinstance(text, str)]
        try:
            # An email's parts say whether they are HTML, and have been read already.
            texts = texts if isinstance(entry, Email) else list(map(field_text, texts))
        except (InputError, ValueError) as error:
            raise InputError(f"{where}, body: {error}") from None
        fields["body"] = "\n\n".join(dict.fromkeys(text.strip() for text in texts)).strip()
    if fields["body"] == "":
        raise InputError(f"{where}, body: missing or empty. Give it as {', '.join(NAMES['body'])}.")
    return fields


class Email(dict[str, str]):
    """An entry whose body is plain text for certain."""


def _given(entry: dict[str, Any], where: str) -> dict[str, Any]:
    """The fields that have a value, with {"requester": {"email": …}} as `requester_email`."""
    given: dict[str, Any] = {}
    for key, value in entry.items():
        inner = value.items() if isinstance(value, dict) else [("", value)]
        for inner_key, item in inner:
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


def _address(sender: Any) -> Any:
    """'Jo <jo@example.com>' is jo@example.com, and the 12.0 of a spreadsheet is 12."""
    if not isinstance(sender, str | float) or len(text := str(sender).strip()) > 1_000:
        return sender
    if "@" not in text:
        return re.sub(r"^(\d+)\.0+$", r"\1", text)
    # parseaddr alone stops at the comma of 'Bloggs, Jo <…>'.
    return parseaddr(text[text.rfind("<") :] if text.endswith(">") else text[:320])[1] or text


def _posts(given: dict[str, Any]) -> Iterator[Any]:
    """The ticket's later messages. One is the customer's unless it is marked as the staff's."""
    requester = given.get("requester_id")
    for key in _POSTS:
        for post in given[key] if isinstance(given.get(key), list) else []:
            if not isinstance(post, dict):
                yield post
                continue
            post = {field_name(name): value for name, value in post.items()}
            author = post.get("author_id")
            if not (
                post.get("public") is False
                or post.get("incoming") is False
                or post.get("private") is True
                or post.get("type") == "note"
                or ("threads" in key and post.get("type") in ("message", "reply", "lineitem"))
                or (author and requester and str(author) != str(requester))
            ):
                yield next((post[name] for name in _POST_TEXT if post.get(name)), None)
