"""A domain is everything that is particular to one agent. `handle` answers a ticket with it.

Start here. The steps of an answer (the guard, the loop, the claim check) are in `turn.py`.
"""

from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from agent.loop import Message, Schema
from agent.model.seam import Json, Model, SetupError
from agent.run import Answer, Run, finish
from agent.turn import Turn, Watch, opening
from guardrails import claims
from guardrails.approval import carry_out, restored
from guardrails.gate import Gate, one_line
from tools.contracts import Tool
from tools.files import InputError
from tools.ledger import Ledger
from tools.proposal import Action, StoredAction
from tools.ticket import Ticket

__all__ = ["Domain", "Watch", "answer", "handle", "opening"]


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
        if promise := claims.promised_hand_over(reply, gate):
            gate.hand_over(f'promised_hand_over: "{promise}"')
            return None
        problem = claims.unfounded(reply, gate, messages) or self.check_reply(reply, gate)
        return problem or claims.done_too_soon(reply, gate)


def handle(
    domain: Domain,
    model: Model,
    ticket: Ticket,
    ledger: Ledger | None = None,
    history: Sequence[Message] = (),
    *,
    watch: Watch = lambda message: None,
    gate: Gate | None = None,  # released; new code calls `answer`
) -> Run:
    """Answer one ticket. With no ledger, what it proposes is kept nowhere.

    To go on with a conversation, give its last run's `messages` as `history`.
    """
    if gate is not None:
        return answer(domain, model, ticket, gate, history, watch)
    if ledger is None:
        with closing(Ledger()) as throwaway:
            return handle(domain, model, ticket, throwaway, history, watch=watch)
    return answer(domain, model, ticket, domain.gate(ticket, ledger), history, watch)


def answer(
    domain: Domain,
    model: Model,
    ticket: Ticket,
    gate: Gate,
    history: Sequence[Message] = (),
    watch: Watch = lambda message: None,
) -> Run:
    """`handle`, for a caller that needs the gate afterwards, as a grader does.

    Whatever goes wrong, the ticket goes to a person and the run is an `error`. Only a SetupError
    is raised after that, since no other ticket can work either.
    """
    turn = Turn(domain, model, ticket, gate, Answer(messages=list(history), steps=0), watch)
    try:
        if gate.error is None:
            turn.take()
    except SetupError as error:
        turn.answer.error = str(error)
        error.run = finish(gate, turn.answer)
        raise
    except KeyboardInterrupt:
        raise
    except BaseException as error:
        turn.answer.error = one_line(error)
    return finish(gate, turn.answer)
