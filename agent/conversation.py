"""A conversation as one object, for a program that stays running while it lasts.

It is `handle(…, conversation=ID)`, except that each run tells of the whole conversation.
"""

from dataclasses import dataclass, field
from typing import Any, Self

from agent.domain import Agent, Domain, Watch, answer, handle, outcome
from agent.loop import Message
from agent.model.seam import Model, SetupError
from agent.run import Run
from tools.files import validate
from tools.ledger import Ledger
from tools.ticket import MAX_TICKET_CHARACTERS, Ticket


@dataclass
class Conversation:
    domain: Domain
    model: Model
    ticket: Ticket  # says who writes. Its body is replaced by what is sent
    ledger: Ledger
    watch: Watch = lambda message: None
    agent: Agent = answer
    run: Run | None = None  # as of the latest message, even if that one raised
    _history: list[Message] = field(default_factory=list)  # of the turns that no error broke off

    @classmethod
    def start(cls, *given: Any, **named: Any) -> Self:
        return cls(*given, **named)

    def send(self, text: str) -> Run:
        """Answer one message. The run covers the whole conversation, with the latest reply."""
        ticket = self._as_ticket(text)
        try:
            turn = handle(
                self.domain,
                self.model,
                ticket,
                self.ledger,
                conversation=self.run.conversation if self.run else None,
                watch=self.watch,
                agent=self.agent,
            )
        except SetupError as error:
            if error.run:
                self._add(error.run)
            raise
        return self._add(turn)

    def _as_ticket(self, text: str) -> Ticket:
        """The first message has the ticket's subject and order. Later ones share only its id."""
        if self.run is None:
            no_id = {"ticket_id"} if self.ticket.id_is_its_words else None
            about = self.ticket.model_dump(exclude=no_id)
            self._first = validate(Ticket, about | {"body": text}, "The message")
            return self._first
        about = {"customer_id": self.ticket.customer_id}
        ticket = validate(Ticket, about | {"body": text}, "The message")
        if ticket.body != self._first.body:  # or it would pass for a second delivery
            ticket.ticket_id = self._first.ticket_id
        return ticket

    def _add(self, turn: Run) -> Run:
        # Not the turn's own copy of the past: that lacks whatever the model was never shown.
        messages = [*(self._history or turn.messages[:1]), *turn.messages[1 + turn.remembered :]]
        if turn.error is None:  # or else the next turn takes its message again
            self._history = messages
        whole = turn.model_copy(update={"messages": messages, "remembered": 0})
        if earlier := self.run:
            body = f"{earlier.ticket.body}\n\n{turn.ticket.body}"
            whole.ticket = earlier.ticket.model_copy(update={"body": body[-MAX_TICKET_CHARACTERS:]})
            whole.ticket_id, whole.started_at = earlier.ticket_id, earlier.started_at
            whole.calls, whole.usage = earlier.calls + turn.calls, earlier.usage + turn.usage
            whole.trajectory = earlier.trajectory + turn.trajectory
            whole.seconds = (earlier.seconds or 0) + (turn.seconds or 0)
            if earlier.steps is None or turn.steps is None:
                whole.steps = None
            else:
                whole.steps = earlier.steps + turn.steps
        whole.proposals = self.ledger.proposals_in(turn.conversation)
        whole.outcome = outcome(self.domain, whole)
        self.run = whole
        return whole
