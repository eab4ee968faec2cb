"""A domain is everything that is particular to one agent. `handle` answers a ticket with it.

Start here. The steps of an answer (the guard, the loop, the claim check) are in `turn.py`,
and what carries over to the customer's next message is in `memory.py`.
"""

from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import KW_ONLY, dataclass
from pathlib import Path
from typing import Any

from agent.loop import Message, Schema
from agent.memory import Speaker, new_id, take_turn
from agent.model.seam import Json, Model, SetupError
from agent.run import Answer, Run, finish
from agent.turn import Turn, Watch, opening
from guardrails import claims, deeds
from guardrails.approval import carry_out, restored
from guardrails.gate import Gate, one_line
from tools.contracts import Tool
from tools.files import InputError
from tools.ledger import Ledger
from tools.proposal import Action, StoredAction, refuse_unless_plain
from tools.ticket import Ticket

__all__ = ["Domain", "Watch", "answer", "handle", "opening", "speaker"]


@dataclass(frozen=True)
class Domain:
    name: str
    prompt: str
    tools: Callable[[Ticket, Ledger], Sequence[Tool]]  # bound to one ticket, and so to its sender
    actions: Sequence[type[Action]] = ()  # all that an approval may run
    guard: Callable[[Ticket], str | None] = lambda ticket: None  # a reason to hand over at once
    check_reply: Callable[[str, Gate], str | None] = lambda reply, gate: None  # adds to claims.py
    cases: Path | Sequence[Any] = ()
    max_steps: int = 8

    # Released fields, which a model on a server never needs.
    knows: Callable[[str], bool] = lambda customer_id: True  # for matching a file's senders
    examples: str = ""  # worked transcripts for the embedded model
    hints: Callable[[Ticket, Gate, Sequence[Message]], Json] = lambda *_: {}  # narrow its choices

    _: KW_ONLY
    claim_check: Callable[[str, Gate], str | None] | None = None  # replaces the general check

    def __post_init__(self) -> None:
        for action in self.actions:
            refuse_unless_plain(action)

    def approve(
        self, ledger: Ledger, proposal_id: str, who: str, reason: str = "approved as proposed"
    ) -> StoredAction:
        """Carry a proposal out, once. The code comes from `actions`, never from the ledger."""
        action = restored(ledger.get(proposal_id), self.name, self.actions)
        return carry_out(ledger, proposal_id, who, reason, action)

    def gate(self, ticket: Ticket, ledger: Ledger) -> Gate:
        """The gate for one ticket, holding the tools that act for its sender."""
        gate = Gate([], ticket, ledger, domain=self.name)
        try:
            tools = list(self.tools(ticket, ledger))
            gate.tools, names = tools, Counter(tool.name for tool in tools)
        except KeyboardInterrupt:
            raise
        except BaseException as error:  # even sys.exit() in a domain spoils only this ticket
            gate.error = one_line(error)
            return gate
        for name, count in names.items():
            if count > 1:
                raise InputError(f"The domain {self.name!r} has {count} tools named {name}.")
        for tool in tools:
            if tool.needs_approval != (tool.result in self.actions):
                raise InputError(
                    f"The tool {tool.name} returns {tool.result.__name__}. For approval, it needs "
                    "needs_approval=True, and that action must be listed in the domain's actions."
                )
        return gate

    def schemas(self, ticket: Ticket) -> list[Schema]:
        """The tools as the model would read them for this ticket."""
        with closing(Ledger()) as throwaway:
            return [tool.schema() for tool in self.gate(ticket, throwaway).tools]

    def review(self, reply: str, gate: Gate, messages: Sequence[Message]) -> str | None:
        """What is wrong with a reply, or None. A promise of a person is kept instead."""
        if self.claim_check:
            return self.claim_check(reply, gate) or self.check_reply(reply, gate)
        if promise := claims.promised_hand_over(reply, gate):
            gate.hand_over(f'promised_hand_over: "{promise}"')
            return None
        problem = claims.unfounded(reply, gate, messages) or self.check_reply(reply, gate)
        return problem or (claims.done_too_soon if gate.as_released else deeds.untrue)(reply, gate)


def handle(
    domain: Domain,
    model: Model,
    ticket: Ticket,
    ledger: Ledger | None = None,
    history: Sequence[Message] = (),
    *,
    conversation: str | None = None,
    watch: Watch = lambda message: None,
    gate: Gate | None = None,  # released; new code calls `answer`
) -> Run:
    """Answer one message. With no ledger, what it proposes is kept nowhere.

    Messages with the same `conversation` id share a memory, which the ledger keeps. `history`, the
    last run's `messages`, names a conversation too. The run tells of this turn alone.
    """
    if conversation is not None:
        if history or not (ledger or gate):
            raise InputError("A conversation's id needs a ledger, and takes the place of history.")
        if not 0 < len(conversation.strip()) <= 200 or not conversation.isprintable():
            raise InputError("A conversation's id is printable text of 1 to 200 characters.")
    if gate is None and ledger is None:
        with closing(Ledger()) as throwaway:
            return handle(domain, model, ticket, throwaway, history, watch=watch)
    if gate is None:
        assert ledger
        gate = domain.gate(ticket, ledger)
        if (conversation or history) and ticket.id_is_its_words:  # many a "yes" would share it
            gate.ticket = ticket.model_copy(update={"ticket_id": conversation or new_id()})
    gate.conversation = conversation or gate.conversation
    return answer(domain, model, ticket, gate, history, watch)


def answer(
    domain: Domain,
    model: Model,
    ticket: Ticket,
    gate: Gate,
    history: Sequence[Message] = (),
    watch: Watch = lambda message: None,
) -> Run:
    """`handle`, for a caller that needs the gate afterwards, as a grader does."""
    gate.as_released = model.agent != "loop"
    return take_turn(speaker(domain, model, watch), ticket, gate, history)


def speaker(domain: Domain, model: Model, watch: Watch) -> Speaker:
    """Whatever goes wrong, the ticket goes to a person and the run is an `error`.

    Only a SetupError is raised after that, since no other ticket can work either.
    """

    def speak(ticket: Ticket, gate: Gate, history: Sequence[Message]) -> Answer:
        so_far = Answer(messages=list(history), steps=0, agent=model.agent)
        try:
            if gate.error is None:
                Turn(domain, model, ticket, gate, so_far, watch).take()
        except SetupError as error:
            so_far.error = str(error)
            error.run = finish(gate, so_far)
            raise
        except KeyboardInterrupt:
            raise
        except BaseException as error:
            so_far.error = one_line(error)
        return so_far

    return speak
