"""The approval gate: every tool call of one turn passes through here.

A tool that needs approval only says what it would do. The gate stores that action and the turn
carries on, so no conversation ever waits on a person. Their side is in `approval.py`.
"""

from dataclasses import dataclass, field
from time import perf_counter

from pydantic import BaseModel

from guardrails.approval import NotAllowed, Refused, approve
from tools.contracts import (
    Arguments,
    Observation,
    Tool,
    ToolError,
    find_tool,
    note,
    parse_arguments,
    storable,
)
from tools.ledger import Ledger, Origin
from tools.proposal import POLICY, Action, StoredAction
from tools.ticket import Ticket


class Call(BaseModel):
    """One tool call, as it went."""

    name: str
    arguments: str
    observation: str = ""
    ok: bool = False
    seconds: float | None = None


@dataclass
class Gate:
    ledger: Ledger
    origin: Origin  # whose message this is
    unanswered: list[Ticket] = field(default_factory=list)  # that one, and any before it
    tools: list[Tool] = field(default_factory=list)
    handed_over: str | None = None  # the reason, once a person has the ticket
    calls: list[Call] = field(default_factory=list)
    proposed: list[str] = field(default_factory=list)  # the ids of what those calls asked for

    def execute(self, name: str, arguments: str) -> Observation:
        """Carry out one call. A bad one is an observation too, so the model can mend it."""
        call, started = Call(name=name, arguments=arguments), perf_counter()
        self.calls.append(call)  # first, so that the trace has it even if the tool raises
        try:
            tool, given = self._admit(name, arguments)
            result = tool.call(given)
            if tool.needs_approval:
                result = self._submit(result)
            if tool.ends_run:
                self.hand_over(str(result))
            call.observation, call.ok = storable(result), True
        except ToolError as error:
            call.observation = storable(error)
        call.seconds = perf_counter() - started
        return Observation(call.observation, ends_run=self.handed_over is not None)

    def _admit(self, name: str, arguments: str) -> tuple[Tool, Arguments]:
        """What is wrong with a call is for the model to read, and never for the customer."""
        try:
            if self.handed_over is not None:
                raise ToolError("Not run: a person has this ticket now.")
            tool = find_tool(self.tools, name)
            return tool, parse_arguments(tool, arguments)
        except ToolError as error:
            raise ToolError(note(str(error))) from None

    def _submit(self, action: Action) -> str:
        """This is the gate: an action is stored, and only an approval can perform it."""
        proposal = self.ledger.propose(action, self.origin)
        self.proposed.append(proposal.id)
        if not action.approved_by_policy() or self._may_be_a_repeat(proposal):
            return proposal.notice
        try:
            done = approve(self.ledger, proposal.id, POLICY, "it needs no person", [type(action)])
        except NotAllowed:  # its own check says no, so it waits for a person after all
            return proposal.notice
        except Refused as failure:  # it may be half done, and only a person can find out
            self.hand_over(f"unfinished: {failure}")
            raise ToolError(note("It failed, and a person has this ticket now.")) from None
        return str(done.message)

    def _may_be_a_repeat(self, proposal: StoredAction) -> bool:
        """After a crash the model starts afresh, and may ask for the same thing in other words."""
        earlier = [p for p in self.ledger.proposals_for(self.origin) if p.id not in self.proposed]
        return any(p.decided_by == POLICY and p.action == proposal.action for p in earlier)

    def hand_over(self, reason: str, failed: bool = False) -> None:
        self.handed_over = storable(reason)
        self.ledger.escalate(self.ticket, self.origin.conversation, self.handed_over, failed)

    def hand_over_if_unfinished(self) -> None:
        """An earlier try at this turn may have been killed inside `perform`, with nobody there."""
        for proposal in self.ledger.proposals_for(self.origin):
            if proposal.decided_by == POLICY and not proposal.performed and not self.handed_over:
                self.hand_over(f"unfinished: {proposal.id} broke off. Approve it again to retry.")

    def proposals(self) -> list[StoredAction]:
        """What was proposed in this conversation, as the ledger has it now."""
        return self.ledger.proposals_in(self.origin.conversation)

    def all_their_proposals(self) -> list[StoredAction]:
        """The same, in all of this customer's conversations."""
        origin = self.origin
        return self.ledger.proposals_by(origin.customer, origin.domain, origin.conversation)

    @property
    def proposal_ids(self) -> list[str]:
        return [proposal.id for proposal in self.proposals()]

    @property
    def ticket(self) -> Ticket:
        return self.origin.ticket
