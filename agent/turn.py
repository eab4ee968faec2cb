"""One turn: the guard, then the loop, then the claim check. It ends in a reply or a hand-over."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from agent import loop
from agent.loop import Message
from agent.model.seam import Json, Model, ModelError, NotAReply, TooLong, text_of
from agent.model.wire import spoken
from agent.run import Answer
from guardrails.claims import NOT_SENT
from guardrails.gate import Gate
from guardrails.withdrawal import offer_withdrawal
from tools.ticket import Ticket

if TYPE_CHECKING:
    from agent.domain import Domain

Watch = Callable[[Message], None]


def opening(ticket: Ticket) -> Message:
    """The ticket as the model reads it. Who wrote it stays with the tools."""
    order = f"[order {ticket.order_id}] " if ticket.order_id else ""
    subject = f"[subject: {ticket.subject}] " if ticket.subject else ""
    return {"role": "user", "content": order + subject + ticket.body}


@dataclass
class Turn:
    domain: "Domain"
    model: Model
    ticket: Ticket
    gate: Gate
    answer: Answer  # filled in as it goes, so that an error loses none of the trace
    watch: Watch
    run: Callable[..., loop.Finished] = loop.run
    steps: int = 0
    corrected: bool = False

    def take(self) -> Answer:
        self.gate.earlier_calls = len(self.gate.calls)
        self.answer.agent, self.gate.as_released = self.model.agent, self.model.agent != "loop"
        self.model = replace(self.model, usage=self.answer.usage)
        try:
            if self.gate.handed_over is not None:
                return self.answer  # a person has this conversation, and will read the message
            tickets = [*self.gate.unanswered, self.ticket]
            if reason := next(filter(None, map(self.domain.guard, tickets)), None):
                self.gate.hand_over(reason)
            else:
                self.answer.reply = self.checked_reply()
        except TooLong as error:
            self.gate.hand_over(f"too_long: {error}")
        except ModelError as error:
            self.answer.error = str(error)
        return self.answer

    def checked_reply(self) -> str:
        """A reply that fails the claim check gets one more try."""
        messages = self.answer.messages
        if not any(message["role"] in ("system", "developer") for message in messages):
            messages.insert(0, {"role": "system", "content": self.domain.prompt})
        messages.append(opening(self.ticket))
        if not self.gate.as_released:
            offer_withdrawal(self.gate)
        for last_chance in (False, True):
            reply = self.reply()
            if reply is None or not (problem := self.domain.review(reply, self.gate, messages)):
                return reply or ""
            if last_chance:
                self.gate.hand_over(f"false_claim: {problem}")
            else:
                self.object(problem)
        return ""

    def reply(self) -> str | None:
        """Run the loop. None after a hand-over. Text that is no reply gets one more try, too."""
        schemas = [tool.schema() for tool in self.gate.tools]
        messages, left = list(self.answer.messages), self.domain.max_steps - self.steps
        try:
            end = self.run(self.ask, messages, schemas, self.gate.execute, left, self.keep)
            if end.stop == "step_limit":
                self.gate.hand_over(f"step_limit: no reply after {self.steps} steps")
            return text_of(end.messages[-1]) if end.stop == "reply" else None
        except NotAReply:
            if self.corrected or self.gate.as_released:
                raise
        self.corrected = True
        self.object("That was neither a real tool call nor a reply for the customer.")
        return self.reply()

    def object(self, problem: str) -> None:
        self.keep({"role": "user", "content": f"{NOT_SENT} {problem} Try again.)"})

    def ask(self, **request: Any) -> Any:
        self.answer.steps = self.steps = self.steps + 1
        completion = self.model(**request, hints=self.hints)
        message = completion.choices[0].message
        if not (message.tool_calls or self.gate.as_released):  # a backend need not have checked
            spoken(text_of({"content": message.content}), [tool.name for tool in self.gate.tools])
        return completion

    def hints(self) -> Json:
        """For the embedded model only. With the tools' roles, its engine can apply its rules."""
        hints: Json = {"examples": self.domain.examples}
        if not self.gate.as_released:
            writing = [tool for tool in self.gate.tools if tool.writes]
            hints["roles"] = {
                t.name: "ends_run" if t.ends_run else "needs_approval" for t in writing
            }
        return hints | self.domain.hints(self.ticket, self.gate, self.answer.messages)

    def keep(self, message: Message) -> None:
        self.answer.messages.append(message)
        self.watch(message)
