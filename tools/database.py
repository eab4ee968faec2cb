"""The ledger's SQLite file: transactions for quick changes, and locks for slow work."""

import json
import sqlite3
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from datetime import UTC, datetime
from hashlib import sha256
from pathlib import Path
from threading import RLock
from typing import Any

from tools import tables
from tools.files import InputError
from tools.storing import create_private, locked


class Database:
    def __init__(self, path: Path | None) -> None:
        """With no path, a throwaway database in memory."""
        self._path = Path(path).resolve() if path else None
        self._lock = RLock()  # threads share the connection; SQLite itself orders processes
        self._locks: dict[str, RLock] = {}
        try:
            if self._path:
                create_private(self._path)
            self._db = sqlite3.connect(
                path or ":memory:", timeout=60, isolation_level=None, check_same_thread=False
            )
            with self.transaction():
                tables.create_or_upgrade(self.sql, path)
            # A commit reaches the disk before it returns. With a write-ahead log that is quicker,
            # but either way is safe, so it does not matter if another process is in the way.
            self.sql("PRAGMA synchronous = EXTRA")
            with suppress(sqlite3.OperationalError):
                self.sql("PRAGMA journal_mode = WAL")
        except (sqlite3.Error, OSError) as error:
            raise InputError(f"{path}: cannot be opened as a ledger: {error}") from None

    def close(self) -> None:
        self._db.close()

    def sql(self, statement: str, *values: object) -> list[Any]:
        with self._lock:
            return self._db.execute(statement, values).fetchall()

    @contextmanager
    def transaction(self, durable: bool = True) -> Iterator[None]:
        """Everything inside is stored, or nothing is, and nobody else writes meanwhile.

        One that is not `durable` skips the wait for the disk: it outlives a kill, not a power cut.
        """
        with self._lock:
            if not durable:
                self.sql("PRAGMA synchronous = NORMAL")
            try:
                with self._db:
                    self.sql("BEGIN IMMEDIATE")
                    yield
            finally:
                if not durable:
                    self.sql("PRAGMA synchronous = EXTRA")

    def lock(self, name: str, wait: float, keep: bool = False) -> AbstractContextManager[Any]:
        """A lock on one proposal or conversation. It holds up no other, and ends with a kill."""
        if self._path is None:
            return self._locks.setdefault(name, RLock())
        folder = Path(f"{self._path}-locks")
        folder.mkdir(exist_ok=True)
        return locked(folder / digest(name)[:24], wait, keep)


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")


def as_json(value: object) -> str:
    """The same text in every process, so that it can serve as a key."""
    return json.dumps(value, default=_plain)


def digest(value: object) -> str:
    return sha256(as_json(value).encode()).hexdigest()


def _plain(value: object) -> object:
    return sorted(map(as_json, value)) if isinstance(value, set | frozenset) else str(value)
