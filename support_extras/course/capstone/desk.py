"""A capstone program, watched from outside: what it sent to the model, and left in the ledger."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from types import ModuleType
from typing import Any

from agent.model import Backend, Json, SetupError, text_of
from support_extras.course.course import HERE, load_work
from support_extras.course.server import serving
from tools.files import InputError

FOLDER = HERE / "14_capstone"
HAND_OVER = "escalate_to_human"
TOOLS = ("list_bills", "search_help", "delay_bill", "submit_reading", HAND_OVER)
MAX_STEPS = 20


class BriefError(InputError):
    """The program gave something that the brief does not allow, so it cannot be judged."""


def fresh_records() -> Json:
    """Ours, and not the learner's copy, which their own trials may have changed."""
    return dict(json.loads((FOLDER / "14_records.json").read_bytes()))


@dataclass
class Visit:
    """One ticket's run."""

    records: Json
    ledger: list[Json]
    requests: list[Json] = field(default_factory=list)
    written: list[Json] = field(default_factory=list)  # the model's message for each request
    reply: str = ""

    @property
    def proposals(self) -> list[Json]:
        return [row for row in self.ledger if row["action"] != HAND_OVER]

    @property
    def handed_over(self) -> bool:
        return any(row["action"] == HAND_OVER for row in self.ledger)

    @property
    def calls(self) -> list[tuple[str, str, str]]:
        """Each call's name, arguments and observation, which is empty if the model got none."""
        sent = [message for request in self.requests for message in request["messages"]]
        observed = {m.get("tool_call_id"): text_of(m) for m in sent if m["role"] == "tool"}
        return [
            (call["function"]["name"], call["function"]["arguments"], observed.get(call["id"], ""))
            for message in self.written
            for call in message.get("tool_calls") or []
        ]


class Desk:
    """The program, and the server's backend for it."""

    program: ModuleType
    _model: Backend
    _visit: Visit

    def answer(
        self,
        ticket: Json,
        model: Backend,
        records: Json | None = None,
        ledger: list[Json] | None = None,
    ) -> Visit:
        visit = Visit(records or fresh_records(), ledger or [])
        self._model, self._visit = model, visit
        try:
            visit.reply = self.program.answer(dict(ticket), visit.records, visit.ledger)
        finally:
            if len(visit.requests) > MAX_STEPS:
                raise BriefError(f"It asked the model more than {MAX_STEPS} times for one ticket.")
        if not isinstance(visit.reply, str):
            raise BriefError(f"`answer` returned {visit.reply!r}, and not the reply as text.")
        for row in visit.ledger:
            _check_row(row)
        return visit

    def __call__(self, request: Json) -> Json:
        self._visit.requests.append(request)
        if len(self._visit.requests) > MAX_STEPS:
            raise SetupError("The model has been asked too often.")
        reply = self._model(request)
        self._visit.written.append(reply["choices"][0]["message"])
        return reply


@contextmanager
def opened(path: Path) -> Iterator[Desk]:
    """The file is loaded afresh, because its client reads the server's address on import."""
    desk = Desk()
    with serving(desk):
        desk.program = load_work(path)
        yield desk


def _check_row(row: Any) -> None:
    match row:
        case {"action": "delay_bill", "details": {"bill_id": str()}, "status": str()}:
            return
        case {"action": "submit_reading", "details": {"reading": int()}, "status": str()}:
            return
        case {"action": "escalate_to_human", "details": dict(), "status": str()}:
            return
    raise BriefError(f"The ledger holds {row!r}, which is none of the brief's three kinds of row.")
