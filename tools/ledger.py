"""The ledger: every proposal, decision and hand-over, in SQLite. Outcomes are read from here.

"Exactly once" rests on the database, not on careful Python: a primary key lets a thing be
proposed once, and every change is a transaction that takes the write lock before it reads.
"""

import json
import sqlite3
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from datetime import UTC, datetime
from hashlib import sha256
from pathlib import Path
from threading import RLock
from typing import Any, TypeVar

from tools import conversations, refund
from tools.contracts import ToolError
from tools.files import InputError, check_version
from tools.proposal import Action, StoredAction, hold_to_its_word
from tools.storing import locked
from tools.ticket import Ticket

Stored = TypeVar("Stored", bound=StoredAction)

FORMAT_VERSION = 3
ANSWERED = "a later answer"  # in place of a name, in an escalation's `closed_by`
_TABLES = [
    "TABLE IF NOT EXISTS proposals (id TEXT PRIMARY KEY, proposal TEXT)",
    "TABLE keys (key TEXT PRIMARY KEY, proposal_id TEXT, held_while TEXT)",
    "INDEX keys_by_proposal ON keys (proposal_id)",
    "TABLE IF NOT EXISTS escalations (key TEXT PRIMARY KEY, ticket TEXT, reason TEXT, at TEXT,"
    " closed_by TEXT, closed_at TEXT)",
]
_OF = "json_extract(proposal, '$.conversation')"
_SINCE_FORMAT_3 = [*conversations.TABLES, f"INDEX proposals_by_conversation ON proposals ({_OF})"]


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")


class AlreadyRequested(ToolError):
    def __init__(self, earlier: StoredAction, action: str) -> None:
        name = action.replace("_", " ")
        super().__init__(f"A {name} was already requested for this, so no new one was made.")
        self.earlier = earlier


class Ledger:
    def __init__(self, path: Path | None = None) -> None:
        """With no path, a throwaway ledger in memory."""
        self._lock = RLock()  # threads share the connection; SQLite itself orders processes
        self._performing = RLock()
        self._turns: dict[str, RLock] = {}
        self.conversations = conversations.Conversations(self._sql)
        try:
            self._db = sqlite3.connect(
                path or ":memory:", timeout=60, isolation_level=None, check_same_thread=False
            )
            with self.transaction():
                [(version,)] = self._sql("PRAGMA user_version")
                foreign = not version and self._sql("SELECT 1 FROM sqlite_master")
                check_version(path, None if foreign else version, FORMAT_VERSION)
                if version < FORMAT_VERSION:
                    self._upgrade(version)
            # A commit reaches the disk before it returns. With a write-ahead log that is quicker,
            # but either way is safe, so it does not matter if another process is in the way.
            self._sql("PRAGMA synchronous = EXTRA")
            with suppress(sqlite3.OperationalError):
                self._sql("PRAGMA journal_mode = WAL")
        except sqlite3.Error as error:
            raise InputError(f"{path}: cannot be opened as a ledger: {error}") from None

    def _upgrade(self, version: int) -> None:
        for table in _TABLES + _SINCE_FORMAT_3 if version < 2 else _SINCE_FORMAT_3:
            self._sql(f"CREATE {table}")
        if version == 1:
            refund.upgrade_format_1(self._sql)
        self._sql(f"PRAGMA user_version = {FORMAT_VERSION}")

    def close(self) -> None:
        self._db.close()

    @contextmanager
    def transaction(self, durable: bool = True) -> Iterator[None]:
        """Everything inside is stored, or nothing is, and nobody else writes meanwhile.

        One that is not `durable` skips the wait for the disk: it outlives a kill, not a power cut.
        """
        with self._lock:
            if not durable:
                self._sql("PRAGMA synchronous = NORMAL")
            try:
                with self._db:
                    self._sql("BEGIN IMMEDIATE")
                    yield
            finally:
                if not durable:
                    self._sql("PRAGMA synchronous = EXTRA")

    def one_turn_at_a_time(self, conversation: str) -> AbstractContextManager[Any]:
        """A lock on one conversation, among threads and processes."""
        if not (file := self._sql("PRAGMA database_list")[0][2]):
            return self._turns.setdefault(conversation, RLock())
        Path(f"{file}-turns").mkdir(exist_ok=True)
        return locked(Path(f"{file}-turns", _digest(conversation)[:24]), wait=600, keep=True)

    def performing(self, proposal_id: str) -> AbstractContextManager[Any]:
        """A lock on one proposal, which holds up no other work and does not outlive a kill."""
        file = self._sql("PRAGMA database_list")[0][2]
        return locked(Path(f"{file}-{proposal_id}"), wait=60) if file else self._performing

    def propose(
        self,
        draft: Action,
        ticket_id: str,
        shop: str = "",  # released: the file that a refund is checked against
        *,
        domain: str = "",
        conversation: str = "",
        occasion: str = "",  # in a conversation, which turn it is: a later one may ask anew
    ) -> StoredAction:
        keys = draft._ledger_keys(domain)
        # The id is the idempotency key. It follows from what is asked for, so a ticket that is
        # run again meets its own proposal, and even a rebuilt ledger sends the same key.
        asked = keys if draft.once and keys else [occasion or ticket_id, keys or draft._details()]
        new_id = "p_" + _digest(asked)[:12]
        while any(p.status == "withdrawn" for p in self._proposals("WHERE id = ?", new_id)):
            new_id = "p_" + _digest(new_id)[:12]
        record = {"id": new_id, "ticket_id": ticket_id, "domain": domain}
        record |= {"conversation": conversation, "wording": draft.in_words()}
        record |= {"shop": shop} if shop else {}
        proposal = draft._stored(**record)
        hold_to_its_word(draft, proposal)
        try:
            with self.transaction():
                for key in dict.fromkeys(map(_json, keys)):
                    self._sql("INSERT INTO keys VALUES (?, ?, ?)", key, new_id, draft._held_while())
                self._sql("INSERT INTO proposals VALUES (?, ?)", new_id, proposal.model_dump_json())
        except sqlite3.IntegrityError:
            held = "JOIN keys ON id = proposal_id WHERE key = ?"
            found = [p for key in keys for p in self._proposals(held, _json(key))]
            raise AlreadyRequested((found or [self.get(new_id)])[0], proposal.action) from None
        return proposal

    def update(self, proposal: Stored, **changes: Any) -> Stored:
        """Call this inside the transaction that read the proposal."""
        if changes.get("status", "pending") != "pending":
            changes["message"] = proposal.news(changes["status"])
        changed = proposal.model_copy(update=changes)
        self._sql(
            "UPDATE proposals SET proposal = ? WHERE id = ?", changed.model_dump_json(), proposal.id
        )
        if "status" in changes:
            free = "DELETE FROM keys WHERE proposal_id = ? AND NOT instr(held_while, ?)"
            self._sql(free, proposal.id, changed.status)
        if "message" in changes and changed.conversation and changed.status != "withdrawn":
            self.conversations.add(changed.conversation, conversations.TEAM, changes["message"])
        return changed

    def withdraw(self, proposal_id: str, who: str, reason: str) -> StoredAction:
        """Unless it has been decided. Gives the proposal as it is afterwards."""
        with self.transaction():
            proposal = self.get(proposal_id)
            if proposal.decided_by is not None:
                return proposal
            decision = {"decided_by": who, "decided_at": now(), "decision_reason": reason}
            return self.update(proposal, status="withdrawn", **decision)

    def conflict(self, action: Action) -> str | None:
        """Why other approvals rule this one out. Ask inside the transaction that decides it."""
        return action._conflict(self)

    def get(self, proposal_id: str) -> StoredAction:
        for proposal in self._proposals("WHERE id = ?", proposal_id):
            return proposal
        raise InputError(f"There is no proposal {proposal_id!r} in this ledger.")

    def proposals(self) -> list[StoredAction]:
        return self._proposals("ORDER BY rowid")

    def proposals_with(self, field: str, value: str) -> list[StoredAction]:
        """Those whose `field` has this value, in any letter case."""
        same = "WHERE lower(json_extract(proposal, ?)) = lower(?)"
        return self._proposals(same, f"$.{field}", value)

    def proposals_in(self, conversation: str) -> list[StoredAction]:
        return self._proposals(f"WHERE {_OF} = ? ORDER BY rowid", conversation)

    def proposals_under(self, *start: str) -> list[StoredAction]:
        """Those that hold a key which starts with these values."""
        prefix = _json(start).removesuffix("]") + ","
        held = "SELECT proposal_id FROM keys WHERE key > ? AND key < ?"
        return self._proposals(f"WHERE id IN ({held}) ORDER BY rowid", prefix, prefix + "~")

    def proposal_for(self, customer_id: str, order_id: str, item: str) -> StoredAction | None:
        """Released: the proposal that holds an item, among those of `refund.py`."""
        [key] = refund.item_keys(customer_id, order_id, [item])
        found = self._proposals("JOIN keys ON id = proposal_id WHERE key = ?", _json(key))
        return found[0] if found else None

    def escalate(
        self, ticket: Ticket, reason: str, proposal_ids: list[str], conversation: str = ""
    ) -> None:
        """Hand a ticket over. What it proposed stays pending, marked for whoever decides."""
        stored = ticket.model_dump_json()
        with self.transaction():
            key = self._escalation_key(ticket, conversation)
            if not (
                self._meant(key) and reason.startswith("error: ")
            ):  # or an answer would close it
                row = key, stored, reason, now()
                self._sql("REPLACE INTO escalations VALUES (?, ?, ?, ?, NULL, NULL)", *row)
            self.conversations.escalated(conversation, key)
            for proposal_id in proposal_ids:
                self.update(self.get(proposal_id), handed_over=True)

    def answered(self, ticket: Ticket, conversation: str = "") -> None:
        """An answer closes an earlier error. A hand-over that was meant is a person's to close."""
        key = self._escalation_key(ticket, conversation)
        self._close(ANSWERED, "key = ? AND reason LIKE 'error: %'", key)

    def with_a_person(self, conversation: str) -> str | None:
        """Why this conversation was handed over, until a person closes its ticket."""
        return self._meant(self.conversations.escalation(conversation) or "")

    def _meant(self, key: str) -> str | None:
        meant = "key = ? AND closed_at IS NULL AND reason NOT LIKE 'error: %'"
        rows = self._sql(f"SELECT reason FROM escalations WHERE {meant}", key)
        return rows[0][0] if rows else None

    def _escalation_key(self, ticket: Ticket, conversation: str) -> str:
        """A lone ticket that is run again is listed once, and so is a conversation."""
        if key := self.conversations.escalation(conversation):
            return key
        return _digest(
            conversation if self.conversations.went_on(conversation) else ticket.model_dump_json()
        )

    def close_escalation(self, ticket_id: str, who: str) -> None:
        if not self._close(who, "json_extract(ticket, '$.ticket_id') = ?", ticket_id):
            raise InputError(f"No ticket {ticket_id!r} is waiting for a person in this ledger.")

    def escalations(self, closed: bool = False) -> list[dict[str, Any]]:
        """Each with `said`, its whole conversation. `body` is all that the customer wrote."""
        names = "reason", "at", "closed_by", "closed_at"
        which = "closed_at IS NOT NULL" if closed else "closed_at IS NULL"
        columns = f"key, ticket, {', '.join(names)}"
        found = []
        for key, ticket, *row in self._sql(
            f"SELECT {columns} FROM escalations WHERE {which} ORDER BY rowid"
        ):
            talks = self.conversations.under(key)
            longer = [talk for talk in talks if self.conversations.went_on(talk)]
            said = [
                message
                for talk in longer or talks[-1:]
                for message in self.conversations.said(talk)
            ]
            body = {"body": "\n\n".join(map(self.conversations.words, longer))} if longer else {}
            found.append(
                json.loads(ticket) | body | dict(zip(names, row, strict=True)) | {"said": said}
            )
        return found

    def _close(self, who: str, which: str, value: str) -> int:
        change = "UPDATE escalations SET closed_by = ?, closed_at = ? WHERE closed_at IS NULL"
        with self._lock:
            return self._db.execute(f"{change} AND {which}", (who, now(), value)).rowcount

    def _proposals(self, clause: str, *values: str) -> list[StoredAction]:
        rows = self._sql(f"SELECT proposal FROM proposals {clause}", *values)
        return [read_proposal(json.loads(text)) for (text,) in rows]

    def _sql(self, statement: str, *values: str) -> list[Any]:
        with self._lock:
            return self._db.execute(statement, values).fetchall()


def read_proposal(row: Any) -> StoredAction:
    if isinstance(row, dict) and "amount_cents" in row:
        return refund.Proposal.model_validate(row)
    return StoredAction.model_validate(row)


def _json(value: object) -> str:
    return json.dumps(value, default=_text)


def _text(value: object) -> object:
    return sorted(map(_json, value)) if isinstance(value, set | frozenset) else str(value)


def _digest(value: object) -> str:
    return sha256(_json(value).encode()).hexdigest()
