"""The ledger's record of conversations: every message, in the order in which it was stored.

A customer's message is *unanswered* until a turn takes it or a person closes it. So nothing has to
go right for a message to be kept: after an error or a kill, it is simply still unanswered.
"""

import json
import re
from secrets import token_hex
from typing import Any, NamedTuple

from tools.database import Database, now
from tools.files import InputError
from tools.ticket import Ticket

# Who an entry is from. An agent's entry is a whole turn, and its text is the reply.
CUSTOMER, AGENT, TEAM = "customer", "agent", "team"
UNANSWERED = "speaker = 'customer' AND turn IS NULL"

_SETTLE_EARLIER_TRIES = f"""
UPDATE entries SET turn = 0 WHERE {UNANSWERED} AND lone AND data = ?
AND (SELECT domain FROM conversations WHERE id = conversation)
  = (SELECT domain FROM conversations WHERE id = ?)"""

_OF_THE_SAME_CUSTOMER = """
SELECT other.id FROM conversations AS this JOIN conversations AS other USING (domain, customer_id)
WHERE this.id = ?1 AND customer_id != '' UNION SELECT ?1"""


class Entry(NamedTuple):
    number: int
    conversation: str
    speaker: str
    text: str
    data: dict[str, Any]  # a customer's ticket, a turn's messages, or a decision's proposal
    at: str
    lone: bool  # it came with no conversation's id, and so began one
    turn: int | None  # the entry of the turn that took it; 0 if it was settled in another way

    @property
    def ticket(self) -> Ticket:
        return Ticket(**self.data)


class Conversations:
    def __init__(self, db: Database) -> None:
        self._db, self._sql = db, db.sql

    # --- Storing ---

    def receive(self, ticket: Ticket, domain: str, customer: str, talk: str | None) -> Entry:
        """Store a customer's message. With no `talk`, it begins a conversation of its own."""
        lone = talk is None
        if talk is None:
            talk = f"c_{token_hex(8)}"
        elif not 0 < len(talk.strip()) <= 200 or not talk.isprintable():
            raise InputError("A conversation's id is printable text of 1 to 200 characters.")
        elif ticket.id_is_its_words:  # many a customer writes "yes", and each is another ticket
            ticket = ticket.model_copy(update={"ticket_id": talk})

        with self._db.transaction(durable=not lone):
            self._open(talk, domain, customer, ticket)
            if not lone and (delivered := self._delivered_before(talk, ticket)):
                return delivered._replace(lone=False)
            return self.add(talk, CUSTOMER, ticket.text, ticket.model_dump(), lone)

    def _open(self, talk: str, domain: str, customer: str, ticket: Ticket) -> None:
        """Begin it, or make sure that it is this customer's."""
        found = self._sql("SELECT domain, customer_id FROM conversations WHERE id = ?", talk)
        if not found:
            self._sql("INSERT INTO conversations VALUES (?, ?, ?)", talk, domain, customer)
        elif found[0] not in ((domain, customer), (domain, ticket.customer_id)):
            raise InputError(f"The conversation {talk!r} belongs to another customer or domain.")
        elif not customer and not re.search("[0-9a-f]{16}", talk.lower().replace("-", "")):
            raise InputError(
                f"The conversation {talk!r} has no customer id, so anybody could be writing. "
                "Give the customer's, or use an id that nobody can guess, such as a UUID."
            )

    def _delivered_before(self, talk: str, ticket: Ticket) -> Entry | None:
        """An id that is on other words too names the thread, and "yes" may well come twice."""
        if ticket.ticket_id == talk:
            return None
        same_id = "conversation = ? AND json_extract(data, '$.ticket_id') = ?"
        entries = self._where(same_id, talk, ticket.ticket_id)
        return entries[0] if entries and all(e.ticket == ticket for e in entries) else None

    def add(
        self, talk: str, speaker: str, text: str, data: object = None, lone: bool = False
    ) -> Entry:
        stored, at = json.dumps(data or {}, default=str), now()
        insert = "INSERT INTO entries VALUES (NULL, ?, ?, ?, ?, ?, ?, NULL) RETURNING number"
        [(number,)] = self._sql(insert, talk, speaker, text, stored, at, lone)
        return Entry(number, talk, speaker, text, json.loads(stored), at, lone, None)

    def take(self, entries: list[Entry], turn: int) -> None:
        """Mark what a turn has dealt with. That settles earlier tries at the same lone ticket."""
        for entry in entries:
            self._sql("UPDATE entries SET turn = ? WHERE number = ?", turn, entry.number)
            if entry.lone:
                self._sql(_SETTLE_EARLIER_TRIES, json.dumps(entry.data), entry.conversation)

    def settle(self, talk: str) -> None:
        """A person has dealt with its messages, so no turn will."""
        self._sql(f"UPDATE entries SET turn = 0 WHERE {UNANSWERED} AND conversation = ?", talk)

    # --- Reading ---

    def entries(self, talk: str) -> list[Entry]:
        return self._where("conversation = ?", talk)

    def unanswered(self) -> list[Entry]:
        """Those of every conversation."""
        return self._where(UNANSWERED)

    def customer(self, talk: str) -> str:
        found = self._sql("SELECT customer_id FROM conversations WHERE id = ?", talk)
        return found[0][0] if found else ""

    def said(self, talk: str) -> list[dict[str, str]]:
        """For a person to read: each message, and whether the customer, agent or team wrote it."""
        return [{"from": e.speaker, "text": e.text} for e in self.entries(talk) if e.text]

    def written_since(self, talk: str) -> list[str]:
        """What this conversation's customer has written in other ones since it began."""
        began = min((entry.number for entry in self.entries(talk)), default=0)
        return [e.text for e in self._by_its_customer(talk, began) if e.conversation != talk]

    def _by_its_customer(self, talk: str, after: int) -> list[Entry]:
        """Their messages after the entry of that number, in any of their conversations."""
        theirs = f"speaker = 'customer' AND conversation IN ({_OF_THE_SAME_CUSTOMER})"
        return self._where(f"{theirs} AND number > ?2", talk, after)

    def _where(self, condition: str, *values: object) -> list[Entry]:
        rows = self._sql(f"SELECT * FROM entries WHERE {condition} ORDER BY +number", *values)
        entries = map(Entry._make, rows)
        return [entry._replace(data=json.loads(str(entry.data))) for entry in entries]

    # --- What staff have seen. They act on a list, and a message may come after it. ---

    def mark_shown(self, listing: str, item: str) -> None:
        latest = "SELECT ifnull(max(number), 0) FROM entries"
        self._sql(f"INSERT OR REPLACE INTO shown VALUES (?, ?, ({latest}))", listing, item)

    def unseen(self, listing: str, item: str, talk: str) -> list[Entry]:
        """What this conversation's customer has written since `item` was listed, if it ever was."""
        shown = self._sql("SELECT entry FROM shown WHERE listing = ? AND item = ?", listing, item)
        return self._by_its_customer(talk, shown[0][0]) if shown else []
