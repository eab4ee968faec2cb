"""What is in front of a person: each ticket that was handed over, and each unanswered message.

A hand-over is a row of its own. An unanswered message needs none, so no crash can hide it.
"""

import json
from typing import Any, NamedTuple

from tools.conversations import CUSTOMER, Conversations
from tools.database import Database, now
from tools.files import InputError
from tools.proposal import Refused
from tools.ticket import Ticket

A_LATER_ANSWER = "a later answer"  # in place of a name, in `closed_by`
NO_TURN = "unanswered: its turn is still running, or was killed"


class _Row(NamedTuple):
    conversation: str
    ticket: str  # as JSON
    reason: str
    failed: bool  # nobody meant to hand it over, so the agent may yet answer
    at: str
    closed_by: str | None = None
    closed_at: str | None = None


class Escalations:
    def __init__(self, db: Database, conversations: Conversations) -> None:
        self._db, self._sql, self._conversations = db, db.sql, conversations

    # --- The agent's side ---

    def add(self, talk: str, ticket: Ticket, reason: str, failed: bool) -> None:
        self._insert(_Row(talk, ticket.model_dump_json(), reason, failed, now()))

    def with_a_person(self, talk: str) -> str | None:
        """Why this conversation was handed over, until a person closes it."""
        rows = self._where("conversation = ? AND closed_at IS NULL AND NOT failed", talk)
        return rows[0].reason if rows else None

    def answered(self, talk: str, ticket: Ticket) -> None:
        """A turn that works closes the errors before it."""
        self._close(A_LATER_ANSWER, now(), "failed AND conversation = ?", talk)
        self._close(A_LATER_ANSWER, now(), "failed AND ticket = ?", ticket.model_dump_json())

    # --- The person's side ---

    def waiting(self) -> list[dict[str, Any]]:
        """The list that a person works through. It notes how far they have been shown each."""
        with self._db.transaction(durable=False):
            rows = self._open_rows()
            for row in rows:
                self._conversations.mark_shown("escalations", row.conversation)
            return self._listed(rows)

    def closed(self) -> list[dict[str, Any]]:
        return self._listed(self._where("closed_at IS NOT NULL"))

    def close(self, name: str, who: str) -> list[dict[str, Any]]:
        """Close by a ticket's or a conversation's id. Gives what was closed."""
        with self._db.transaction():
            rows, at = self._named(name), now()
            if self._written_since_shown({row.conversation for row in rows}):
                raise Refused(
                    f"{name} was not closed: the customer has written since it was listed. "
                    "Read it under `escalations`, and close it again."
                )
            for row in rows:
                if row.reason == NO_TURN:  # it had no row, and needs one to say who closed it
                    self._insert(row)
                self._close(who, at, "conversation = ?", row.conversation)
                self._conversations.settle(row.conversation)
            return self._listed([row._replace(closed_by=who, closed_at=at) for row in rows])

    def _named(self, name: str) -> list[_Row]:
        rows = self._open_rows()
        found = [row for row in rows if row.conversation == name]
        found = found or [row for row in rows if json.loads(row.ticket)["ticket_id"] == name]
        if not found:
            raise InputError(f"No ticket {name!r} is waiting for a person in this ledger.")
        # The same id from two senders is two tickets. Strangers are told apart by their words.
        senders = {r.conversation: json.loads(r.ticket)["customer_id"] or r.ticket for r in found}
        if len(set(senders.values())) > 1:
            raise InputError(
                f"Several customers' tickets have the id {name!r}. "
                f"Close one by its conversation's id: {', '.join(senders)}."
            )
        return found

    def _written_since_shown(self, talks: set[str]) -> bool:
        unseen = [e for t in talks for e in self._conversations.unseen("escalations", t, t)]
        return any(entry.conversation in talks for entry in unseen)

    def _open_rows(self) -> list[_Row]:
        rows = self._where("closed_at IS NULL")
        listed = {row.conversation for row in rows}
        for entry in self._conversations.unanswered():
            if entry.conversation not in listed:
                listed.add(entry.conversation)
                ticket = entry.ticket.model_dump_json()
                rows.append(_Row(entry.conversation, ticket, NO_TURN, True, entry.at))
        return rows

    def _listed(self, rows: list[_Row]) -> list[dict[str, Any]]:
        """A conversation is listed once, and so is a ticket that was run again."""
        listed: dict[object, dict[str, Any]] = {}
        handed_over = set()
        for row in rows:
            said = self._conversations.said(row.conversation)
            words = [message["text"] for message in said if message["from"] == CUSTOMER]
            item = json.loads(row.ticket) | row._asdict() | {"said": said}
            del item["ticket"], item["failed"]
            key: object = row.ticket
            if len(words) > 1:
                key, item["body"] = row.conversation, "\n\n".join(words)
            if row.closed_at:  # each closing stays on record
                key = key, row.reason, row.closed_by, row.closed_at
            if key not in handed_over:  # an error afterwards does not hide why it was
                listed[key] = item
            if not row.failed:
                handed_over.add(key)
        return list(listed.values())

    # --- The table ---

    def _insert(self, row: _Row) -> None:
        self._sql("INSERT INTO escalations VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)", *row)

    def _close(self, who: str, at: str, condition: str, value: str) -> None:
        close = "UPDATE escalations SET closed_by = ?, closed_at = ? WHERE closed_at IS NULL"
        self._sql(f"{close} AND {condition}", who, at, value)

    def _where(self, condition: str, *values: str) -> list[_Row]:
        query = f"SELECT {', '.join(_Row._fields)} FROM escalations WHERE {condition}"
        return [_Row(*row) for row in self._sql(f"{query} ORDER BY +number", *values)]
