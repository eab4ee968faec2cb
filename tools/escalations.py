"""What is in front of a person: each ticket that was handed over, and each unanswered message.

Only a person who has seen all of a conversation can close it.
"""

import json
from typing import Any, NamedTuple

from tools.conversations import CUSTOMER, UNANSWERED, Conversations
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

    def add(self, talk: str, ticket: Ticket, reason: str, failed: bool) -> None:
        self._insert(_Row(talk, ticket.model_dump_json(), reason, failed, now()))

    def with_a_person(self, talk: str) -> str | None:
        """Why this conversation was handed over, until a person closes it."""
        rows = self._where("conversation = ? AND closed_at IS NULL AND NOT failed", talk)
        return rows[0].reason if rows else None

    def answered(self, talk: str, ticket: Ticket) -> None:
        """A turn that works closes the errors before it."""
        close = "UPDATE escalations SET closed_by = ?, closed_at = ? WHERE closed_at IS NULL"
        for column, value in ("conversation", talk), ("ticket", ticket.model_dump_json()):
            self._sql(f"{close} AND failed AND {column} = ?", A_LATER_ANSWER, now(), value)

    def waiting(self) -> list[dict[str, Any]]:
        """The list that a person works through. It notes how far they have been shown each."""
        with self._db.transaction(durable=False):
            rows = self._open_rows()
            for row in rows:
                mark = "UPDATE conversations SET seen = ? WHERE id = ?"
                self._sql(mark, self._latest(row.conversation), row.conversation)
            return self._listed(rows)

    def closed(self) -> list[dict[str, Any]]:
        return self._listed(self._where("closed_at IS NOT NULL"))

    def close(self, name: str, who: str) -> list[dict[str, Any]]:
        """Close by a ticket's or a conversation's id. Gives what was closed."""
        with self._db.transaction():
            rows = self._named(name)
            talks = list(dict.fromkeys(row.conversation for row in rows))
            seen = [
                self._sql("SELECT seen FROM conversations WHERE id = ?", t)[0][0] for t in talks
            ]
            if any(seen) and seen != list(map(self._latest, talks)):
                raise Refused(
                    f"{name} was not closed: the customer has written since it was listed. "
                    "Read it under `escalations`, and close it again."
                )
            for row in rows:
                if row.reason == NO_TURN:  # it had no row, and needs one to say who closed it
                    self._insert(row)
            at = now()
            for talk in talks:
                close = "UPDATE escalations SET closed_by = ?, closed_at = ?"
                self._sql(f"{close} WHERE conversation = ? AND closed_at IS NULL", who, at, talk)
                settle = f"UPDATE entries SET turn = 0 WHERE conversation = ? AND {UNANSWERED}"
                self._sql(settle, talk)
                self._sql("UPDATE conversations SET seen = NULL WHERE id = ?", talk)
            return self._listed([row._replace(closed_by=who, closed_at=at) for row in rows])

    def _named(self, name: str) -> list[_Row]:
        rows = self._open_rows()
        found = [row for row in rows if row.conversation == name]
        found = found or [row for row in rows if json.loads(row.ticket)["ticket_id"] == name]
        if not found:
            raise InputError(f"No ticket {name!r} is waiting for a person in this ledger.")
        # The same id from two senders is two tickets. Strangers are told apart by their words.
        by_talk = {r.conversation: json.loads(r.ticket)["customer_id"] or r.ticket for r in found}
        if len(set(by_talk.values())) > 1:
            raise InputError(
                f"Several customers' tickets have the id {name!r}. "
                f"Close one by its conversation's id: {', '.join(by_talk)}."
            )
        return found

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
        shown: dict[object, dict[str, Any]] = {}
        meant = set()
        for row in rows:
            said = self._conversations.said(row.conversation)
            words = [message["text"] for message in said if message["from"] == CUSTOMER]
            item = json.loads(row.ticket) | row._asdict() | {"said": said}
            del item["ticket"], item["failed"]
            if len(words) > 1:
                item["body"] = "\n\n".join(words)
            key: object = row.conversation if len(words) > 1 else row.ticket
            if row.closed_at:
                key = key, row.reason, row.closed_by, row.closed_at
            if key not in meant:  # an error afterwards does not hide why it was handed over
                shown[key] = item
            if not row.failed:
                meant.add(key)
        return list(shown.values())

    def _latest(self, talk: str) -> int:
        latest = "SELECT max(number) FROM entries WHERE conversation = ? AND speaker = ?"
        return int(self._sql(latest, talk, CUSTOMER)[0][0] or 0)

    def _insert(self, row: _Row) -> None:
        self._sql("INSERT INTO escalations VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)", *row)

    def _where(self, condition: str, *values: str) -> list[_Row]:
        query = f"SELECT {', '.join(_Row._fields)} FROM escalations WHERE {condition}"
        return [_Row(*row) for row in self._sql(f"{query} ORDER BY +number", *values)]
