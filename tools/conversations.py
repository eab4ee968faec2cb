"""The ledger's record of conversations: all that was said, and what the agent read and did.

Entries are only ever added, each once. A customer's words are stored before the agent is asked,
so a crash cannot lose them.
"""

import json
from collections.abc import Callable
from typing import Any, NamedTuple

from tools.files import InputError

TABLES = [
    "TABLE conversations (id TEXT PRIMARY KEY, domain TEXT, customer_id TEXT, escalation TEXT)",
    "INDEX conversations_by_escalation ON conversations (escalation) WHERE escalation NOT NULL",
    "TABLE entries (number INTEGER PRIMARY KEY, conversation TEXT, speaker TEXT, text TEXT,"
    " data TEXT, history TEXT)",
    "INDEX entries_by_conversation ON entries (conversation)",
    "INDEX entries_by_history ON entries (history) WHERE history NOT NULL",
]

# Who an entry is from. A turn's entry holds its messages and calls, and its text is the reply.
CUSTOMER, AGENT, TEAM = "customer", "agent", "team"
BEGUN = "begun"  # no speaker: marks that the agent has taken a message up


class Entry(NamedTuple):
    number: int
    speaker: str
    text: str
    data: dict[str, Any]


class Conversations:
    """Call what writes inside one of the ledger's transactions."""

    def __init__(self, sql: Callable[..., list[Any]]) -> None:
        self._sql = sql

    def open(self, conversation: str, domain: str, customer_id: str) -> None:
        row = conversation, domain, customer_id
        self._sql("INSERT OR IGNORE INTO conversations VALUES (?, ?, ?, NULL)", *row)
        [(its_domain, owner)] = self._sql(
            "SELECT domain, customer_id FROM conversations WHERE id = ?", conversation
        )
        if owner.lower() != customer_id.lower():
            raise InputError(f"The conversation {conversation!r} belongs to another customer.")
        if its_domain != domain:
            raise InputError(f"The conversation {conversation!r} belongs to another domain.")

    def add(
        self,
        conversation: str,
        speaker: str,
        text: str,
        data: dict[str, Any] | None = None,
        history: str | None = None,  # a hash of the messages so far, to find it by
    ) -> int:
        row = conversation, speaker, text, json.dumps(data or {}, default=str), history
        self._sql("INSERT INTO entries VALUES (NULL, ?, ?, ?, ?, ?)", *row)
        return int(self._sql("SELECT last_insert_rowid()")[0][0])

    def entries(self, conversation: str) -> list[Entry]:
        query = "SELECT number, speaker, text, data FROM entries WHERE conversation = ?"
        rows = self._sql(f"{query} ORDER BY number", conversation)
        return [Entry(number, who, text, json.loads(data)) for number, who, text, data in rows]

    def with_history(self, history: str, may_have_gone_on: bool) -> str | None:
        """Of two that began alike, one that has not gone on yet."""
        query = "SELECT conversation FROM entries AS turn WHERE history = ?"
        newest = "ORDER BY number DESC LIMIT 1"
        unanswered = (
            "AND NOT EXISTS (SELECT 1 FROM entries WHERE conversation = turn.conversation"
            f" AND number > turn.number AND speaker = '{CUSTOMER}')"
        )
        rows = self._sql(f"{query} {unanswered} {newest}", history)
        if not rows and may_have_gone_on:
            rows = self._sql(f"{query} {newest}", history)
        return rows[0][0] if rows else None

    def customer(self, conversation: str) -> str:
        rows = self._sql("SELECT customer_id FROM conversations WHERE id = ?", conversation)
        return rows[0][0] if rows else ""

    def said(self, conversation: str) -> list[dict[str, str]]:
        """For a person to read: each message, and whether the customer, agent or team wrote it."""
        query = "SELECT speaker, text FROM entries WHERE conversation = ? AND text != ''"
        rows = self._sql(f"{query} ORDER BY number", conversation)
        return [{"from": speaker, "text": text} for speaker, text in rows]

    def words(self, conversation: str) -> str:
        """All that the customer wrote."""
        return "\n\n".join(m["text"] for m in self.said(conversation) if m["from"] == CUSTOMER)

    def went_on(self, conversation: str) -> bool:
        """Whether it is more than a lone ticket."""
        query = "SELECT 1 FROM entries WHERE conversation = ? AND speaker = ? LIMIT 1"
        return bool(self._sql(query, conversation, BEGUN))

    def escalation(self, conversation: str) -> str | None:
        rows = self._sql("SELECT escalation FROM conversations WHERE id = ?", conversation)
        return rows[0][0] if rows else None

    def escalated(self, conversation: str, key: str) -> None:
        self._sql("UPDATE conversations SET escalation = ? WHERE id = ?", key, conversation)

    def under(self, key: str) -> list[str]:
        """Those that one escalation stands for. A ticket that was run again has several."""
        query = "SELECT id FROM conversations WHERE escalation = ? ORDER BY rowid"
        return [conversation for (conversation,) in self._sql(query, key)]
