"""traces.jsonl: a line for each run. It is also how a batch knows where it had got to."""

import json
import sqlite3
from collections import defaultdict
from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from typing import Any

from agent.run import Run
from agent.traces import rows, turn_line
from tools.files import InputError, validate
from tools.ledger import ANSWERED, Ledger
from tools.storing import append_line
from tools.ticket import Ticket

__all__ = ["Traces", "rows"]


class Traces:
    def __init__(self, state: Path, ledger: Ledger) -> None:
        self.path, self.ledger = state / "traces.jsonl", ledger
        self.path.open("ab").close()  # fail before any model is asked
        self._finished: dict[bytes, list[int]] = defaultdict(list)  # where a ticket's runs start
        self._failed: set[bytes] = set()

    def add(self, run: Run, one_turn: bool = False) -> None:
        try:
            with self.ledger.transaction():  # processes that share the folder take turns
                append_line(self.path, turn_line(run) if one_turn else run.model_dump_json())
        except InputError as error:
            if run.outcome not in ("escalated", "error"):  # its reply will not be printed
                with suppress(sqlite3.Error):
                    ids = [proposal.id for proposal in run.proposals]
                    self.ledger.escalate(run.ticket, f"error: {error}", ids)
            raise

    def resume(self, domain: str) -> None:
        """Find what this domain has run. An error is not finished, until a person closes it."""
        errors = {}
        for start, row in rows(self.path):
            if row.get("domain") == domain and isinstance(row.get("ticket"), dict):
                if row.get("outcome") == "error":
                    errors[_key(row["ticket"])] = start
                else:
                    self._finished[_key(row["ticket"])].append(start)
        closed = self.ledger.escalations(closed=True)
        for key in errors.keys() & {_key(e) for e in closed if e["closed_by"] != ANSWERED}:
            self._finished.setdefault(key, [errors[key]])
        self._failed = set(errors)

    def take_finished(self, ticket: Ticket) -> Run | None:
        """The latest stored run, with its proposals as they are now. Each is given out once."""
        if not (starts := self._finished.get(_key(vars(ticket)))):
            return None
        with self.path.open("rb") as file:
            file.seek(starts.pop())
            run = validate(Run, json.loads(file.readline()), str(self.path))
        try:
            run.proposals = [self.ledger.get(proposal.id) for proposal in run.proposals]
        except InputError:  # the ledger was deleted, so they have to be proposed again
            return None
        return run

    def failed_before(self, ticket: Ticket) -> bool:
        return _key(vars(ticket)) in self._failed


def _key(ticket: dict[str, Any]) -> bytes:
    return sha256(json.dumps([ticket.get(name) for name in Ticket.model_fields]).encode()).digest()
