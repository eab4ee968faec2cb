"""A conversation: an agent, called once for each message of the customer's.

The loop needs no change. What carries over from turn to turn is the list of messages and the gate.
"""

from collections.abc import Callable, Sequence
from typing import Self

from agent.domain import Domain, Watch, opening
from agent.domain import answer as answer_with
from agent.loop import Message
from agent.model.seam import Model, SetupError
from agent.run import Answer, Run, finish
from guardrails.gate import Gate
from tools.files import InputError, validate
from tools.ledger import Ledger
from tools.ticket import MAX_TICKET_CHARACTERS, Ticket


class Conversation:
    """One ticket that grows. It is over once `gate.handed_over` is set."""

    def __init__(
        self, agent: Callable[[Ticket, Gate, Sequence[Message]], Answer], gate: Gate
    ) -> None:
        self.agent, self.gate = agent, gate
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

        def agent(turn: Ticket, gate: Gate, history: Sequence[Message]) -> Run:
            return answer_with(domain, model, turn, gate, history, watch)

        return cls(agent, domain.gate(ticket, ledger))

    def send(self, text: str) -> Run:
        """Answer one message. The run covers the whole conversation, with the latest reply."""
        gate = self.gate
        # The agent, and so the guard, gets the new message: the earlier ones have passed.
        fields = gate.ticket.model_dump() | {"body": text}
        later = {"subject": "", "order_id": ""} if self.said else {}
        turn = validate(Ticket, fields | later, "The message")
        # Whoever takes the ticket over needs all that the customer wrote.
        body = "\n\n".join([*self.said, turn.body])
        if len(body) > MAX_TICKET_CHARACTERS:
            raise InputError(f"A conversation holds {MAX_TICKET_CHARACTERS:,} characters at most.")
        gate.ticket = gate.ticket.model_copy(update={"body": body})
        self.said.append(turn.body)

        try:
            return self._add(turn, self.agent(turn, gate, self.so_far.messages))
        except SetupError as error:
            unanswered = Answer(error=str(error), messages=self.so_far.messages)
            self._add(turn, error.run or unanswered)
            raise

    def _add(self, turn: Ticket, answer: Answer) -> Run:
        before = self.so_far
        if answer.messages == before.messages:  # the guard fired; the trace shows on what
            answer.messages.append(opening(turn))
        steps, usage = (before.steps or 0) + (answer.steps or 0), before.usage + answer.usage
        self.so_far = Answer(
            reply=answer.reply,
            error=answer.error,
            agent=answer.agent,
            messages=answer.messages,
            steps=steps,
            usage=usage,
        )
        self.run = finish(self.gate, self.so_far)
        return self.run
