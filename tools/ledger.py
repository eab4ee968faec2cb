"""The ledger: every proposal, decision and hand-over, in SQLite. Outcomes are read from here.

"Exactly once" rests on the database, not on careful Python: a primary key lets an item be
proposed once, and every change is a transaction that takes the write lock before it reads.
"""

import json
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from hashlib import sha256
from pathlib import Path
from threading import RLock
from typing import Any

from tools.contracts import ToolError
from tools.files import InputError, check_version
from tools.proposal import Draft, Proposal
from tools.ticket import Ticket

FORMAT_VERSION = 1
_TABLES = [
    "proposals (id TEXT PRIMARY KEY, proposal TEXT)",
    "items (customer_id TEXT, order_id TEXT, item TEXT, proposal_id TEXT,"
    " PRIMARY KEY (customer_id, order_id, item))",
    "escalations (key TEXT PRIMARY KEY, ticket TEXT, reason TEXT, at TEXT)",
]


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")


class Ledger:
    def __init__(self, path: Path | None = None) -> None:
        """With no path, a throwaway ledger in memory."""
        self._lock = RLock()  # threads share the connection; SQLite itself orders processes
        try:
            self._db = sqlite3.connect(
                path or ":memory:", timeout=60, isolation_level=None, check_same_thread=False
            )
            with self.transaction():
                [(version,)] = self._sql("PRAGMA user_version")
                check_version(path, version, FORMAT_VERSION)
                if version == 0:
                    for table in _TABLES:
                        self._sql(f"CREATE TABLE {table}")
                    self._sql(f"PRAGMA user_version = {FORMAT_VERSION}")
            # A commit reaches the disk before it returns. With a write-ahead log that is quicker,
            # but either way is safe, so it does not matter if another process is in the way.
            self._sql("PRAGMA synchronous = EXTRA")
            with suppress(sqlite3.OperationalError):
                self._sql("PRAGMA journal_mode = WAL")
        except sqlite3.Error as error:
            raise InputError(f"{path}: cannot be opened as a ledger: {error}") from None

    def close(self) -> None:
        self._db.close()

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """Everything inside is stored, or nothing is, and nobody else writes meanwhile."""
        with self._lock, self._db:
            self._sql("BEGIN IMMEDIATE")
            yield

    def propose(self, draft: Draft, ticket_id: str, shop: str = "") -> Proposal:
        keys = sorted(_key(draft.customer_id, draft.order_id, item) for item in draft.items)
        # The id follows from the items, so even a rebuilt ledger sends the same idempotency key.
        proposal = Proposal(
            id="p_" + _digest(keys)[:12], ticket_id=ticket_id, shop=shop, **draft.model_dump()
        )
        try:
            with self.transaction():
                for key in keys:
                    self._sql("INSERT INTO items VALUES (?, ?, ?, ?)", *key, proposal.id)
                self._sql(
                    "INSERT INTO proposals VALUES (?, ?)", proposal.id, proposal.model_dump_json()
                )
        except sqlite3.IntegrityError:
            raise ToolError(
                f"A {draft.action} was already requested for this, so no new one was made."
            ) from None
        return proposal

    def update(self, proposal: Proposal, **changes: Any) -> Proposal:
        """Call this inside the transaction that read the proposal."""
        changed = proposal.model_copy(update=changes)
        self._sql(
            "UPDATE proposals SET proposal = ? WHERE id = ?", changed.model_dump_json(), proposal.id
        )
        return changed

    def get(self, proposal_id: str) -> Proposal:
        for proposal in self._proposals("WHERE id = ?", proposal_id):
            return proposal
        raise InputError(f"There is no proposal {proposal_id!r} in this ledger.")

    def proposals(self) -> list[Proposal]:
        return self._proposals("ORDER BY rowid")

    def proposal_for(self, customer_id: str, order_id: str, item: str) -> Proposal | None:
        found = self._proposals(
            "JOIN items ON id = proposal_id WHERE customer_id = ? AND order_id = ? AND item = ?",
            *_key(customer_id, order_id, item),
        )
        return found[0] if found else None

    def escalate(self, ticket: Ticket, reason: str, proposal_ids: list[str]) -> None:
        """Hand a ticket over. What it proposed stays pending, marked for whoever decides."""
        stored = ticket.model_dump_json()
        with self.transaction():
            self._sql(
                "INSERT OR REPLACE INTO escalations VALUES (?, ?, ?, ?)",
                *(_digest(stored), stored, reason, now()),
            )
            for proposal_id in proposal_ids:
                self.update(self.get(proposal_id), handed_over=True)

    def escalations(self) -> list[dict[str, str]]:
        rows = self._sql("SELECT ticket, reason, at FROM escalations ORDER BY rowid")
        return [json.loads(ticket) | {"reason": why, "at": at} for ticket, why, at in rows]

    def _proposals(self, clause: str, *values: str) -> list[Proposal]:
        rows = self._sql(f"SELECT proposal FROM proposals {clause}", *values)
        return [Proposal.model_validate_json(text) for (text,) in rows]

    def _sql(self, statement: str, *values: str) -> list[Any]:
        with self._lock:
            return self._db.execute(statement, values).fetchall()


def _key(*parts: str) -> tuple[str, ...]:
    # The shop's file is left out on purpose: a copy of it must not make an item refundable again.
    return tuple(part.lower() for part in parts)


def _digest(value: object) -> str:
    return sha256(json.dumps(value).encode()).hexdigest()
