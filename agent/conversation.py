"""A conversation as one object, for a program that stays running while it lasts.

It is `handle(…, conversation=ID)`, except that each run tells of the whole conversation.
"""

from typing import Self

from agent.domain import Domain, Watch, speaker
from agent.memory import Speaker, new_id, take_turn
from agent.model.seam import Model, SetupError
from agent.run import Answer, Run
from guardrails.gate import Gate
from tools.files import InputError, validate
from tools.ledger import Ledger
from tools.ticket import Ticket


class Conversation:
    """One ticket that grows. Once `gate.handed_over` is set, its messages go to that person."""

    def __init__(self, agent: Speaker, gate: Gate) -> None:
        self.agent, self.gate = agent, gate
        gate.conversation = gate.conversation or new_id()
        self.said: list[str] = []
        self.so_far = Answer(steps=0)
        self.run: Run | None = None  # as of the latest message, even if that one raised

    @classmethod
    def start(
        cls,
        domain: Domain,
        model: Model,
        ticket: Ticket,
        ledger: Ledger,
        watch: Watch = lambda message: None,
    ) -> Self:
        """`ticket` says who writes. Its body is replaced by what is sent."""
        return cls(speaker(domain, model, watch), domain.gate(ticket, ledger))

    def send(self, text: str) -> Run:
        """Answer one message. The run covers the whole conversation, with the latest reply."""
        gate, before = self.gate, self.gate.ticket
        later = {"subject": "", "order_id": ""} if self.said else {}
        turn = validate(Ticket, before.model_dump() | later | {"body": text}, "The message")
        gate.ticket = before.model_copy(update={"body": "\n\n".join([*self.said, turn.body])})
        try:
            return self._add(turn, take_turn(self.agent, turn, gate))
        except InputError:  # it was not taken in
            gate.ticket = before
            raise
        except SetupError as error:
            if error.run:
                self._add(turn, error.run)
            raise

    def _add(self, turn: Ticket, run: Run) -> Run:
        self.said.append(turn.body)
        steps = (self.so_far.steps or 0) + (run.steps or 0)
        self.run = run.model_copy(update={"steps": steps, "usage": self.so_far.usage + run.usage})
        self.so_far = Answer(**{name: getattr(self.run, name) for name in Answer.model_fields})
        return self.run
