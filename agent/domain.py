"""A domain is all that is particular to one agent, and `handle` answers a message with it.

Start here. This file shows a message's whole way:

    handle():  store the message -> recall -> answer() -> outcome -> store the turn
    answer():  guard -> loop -> claim check, with one more try

That is one *turn*. Whatever goes wrong in it, a person gets the ticket. No turn waits for an
approval, which comes later and often from another process. To follow a request there, read on:

    agent/loop.py           the model calls a tool
    guardrails/gate.py      the tool returns an Action, which is stored as a proposal
    guardrails/approval.py  a person approves it, and it is performed once
"""

from collections.abc import Callable, Mapping, Sequence
from contextlib import closing, nullcontext, suppress
from dataclasses import KW_ONLY, dataclass, field, replace
from pathlib import Path
from time import perf_counter
from typing import Any

from agent import loop, memory
from agent.loop import Message
from agent.memory import opening
from agent.model.seam import Model, ModelError, NotAReply, SetupError, TooLong, text_of
from agent.model.text import spoken
from agent.run import Run
from guardrails import approval, claims
from guardrails.gate import Gate
from guardrails.withdrawal import withdrawal_tools
from tools.contracts import DOMAIN_ERRORS, Tool, one_line, storable
from tools.conversations import Entry
from tools.database import now
from tools.files import InputError
from tools.ledger import Ledger, Origin, open_ledger
from tools.proposal import Action, StoredAction, refuse_unless_plain
from tools.ticket import MAX_TICKET_CHARACTERS, Ticket

__all__ = ["Agent", "Domain", "Watch", "answer", "handle", "opening", "outcome"]

Watch = Callable[[Message], None]  # is shown each message of the loop as it happens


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
    knows: Callable[[str], bool] = lambda customer_id: True  # for matching a file's senders
    examples: str = ""  # worked transcripts for the embedded model
    _: KW_ONLY
    claim_check: Callable[[str, Gate], str | None] | None = None  # replaces claims.py
    account_of: Callable[[str], str] = lambda customer_id: customer_id  # if one has several ids
    confirms: bool = False  # the embedded model must ask before it acts on what it had to guess
    hand_over_reply: str = "Thank you for writing. A member of our team will take it from here."
    case_checks: Mapping[str, type[Any]] = field(default_factory=dict)  # see eval/cases.py

    def __post_init__(self) -> None:
        for action in self.actions:
            refuse_unless_plain(action)

    def approve(
        self,
        ledger: Ledger,
        proposal_id: str,
        who: str,
        reason: str | None = None,
        changes: dict[str, Any] | None = None,
    ) -> StoredAction:
        """Carry a proposal out, once. `changes` are values to use in place of those asked for."""
        owner = ledger.get(proposal_id).domain
        if owner not in ("", self.name):
            raise approval.Refused(
                f"{proposal_id} belongs to the domain {owner!r}, not {self.name!r}. "
                "Only that domain can approve it: give its file with --domain."
            )
        reason = reason or ("approved with changes" if changes else "approved as proposed")
        return approval.approve(ledger, proposal_id, who, reason, self.actions, changes)

    def tools_for(self, ticket: Ticket, ledger: Ledger) -> list[Tool]:
        """Its tools for one ticket. A tool that could skip the gate by mistake is refused."""
        tools = list(self.tools(ticket, ledger))
        names = [tool.name for tool in tools]
        for tool in tools:
            if names.count(tool.name) > 1:
                raise InputError(f"The domain {self.name!r} has two tools named {tool.name}.")
            if tool.needs_approval != (tool.result in self.actions):
                raise InputError(
                    f"The tool {tool.name} returns {tool.result.__name__}. For approval, it needs "
                    "needs_approval=True, and that action must be listed in the domain's actions."
                )
        return tools

    def objection(self, reply: str, gate: Gate, run: Run, model: Model | None) -> str | None:
        """What is wrong with a reply, or None. The agent and the eval both ask here."""
        if self.claim_check:
            return self.claim_check(reply, gate) or self.check_reply(reply, gate)
        messages = [message | {"content": text_of(message)} for message in run.messages]
        problem = claims.slip(reply, gate, messages) or self.check_reply(reply, gate)
        if problem or model is None or claims.only_quotes(reply, gate.calls):
            return problem
        return claims.second_look(model.yes_or_no, claims.record(gate, messages), reply)


def answer(domain: Domain, model: Model, gate: Gate, run: Run, watch: Watch) -> None:
    """The guard, the loop and the claim check. It ends with `run.reply`, or with a hand-over."""
    # The guard reads every message that is still unanswered, before any model does.
    for ticket in gate.unanswered:
        if reason := domain.guard(ticket):
            return gate.hand_over(reason)

    schemas = [tool.schema() for tool in gate.tools]
    change = "needs_confirmation" if domain.confirms else "needs_approval"
    roles = {
        tool.name: "ends_run" if tool.ends_run else change for tool in gate.tools if tool.writes
    }

    def ask(**request: Any) -> Any:
        """One step. Only the embedded model is sent the hints."""
        run.steps = (run.steps or 0) + 1
        completion = model(**request, hints={"examples": domain.examples, "roles": roles})
        message = completion.choices[0].message
        if not message.tool_calls:  # this raises NotAReply if it is empty, or a call as text
            spoken(text_of({"content": message.content}), [tool.name for tool in gate.tools])
        return completion

    def add(message: Message) -> None:
        run.messages.append(message)
        watch(message)

    # The loop, then the claim check. A reply that is false, or is none at all, gets one more try.
    problem: str | None
    for last_try in False, True:
        try:
            steps_left = domain.max_steps - (run.steps or 0)
            end = loop.run(ask, run.messages, schemas, gate.execute, steps_left, add)
        except NotAReply:
            if last_try:
                raise
            problem = "That was neither a real tool call nor a reply for the customer."
        else:
            if end.stop == "hand_over":
                return
            if end.stop == "step_limit":
                return gate.hand_over(f"step_limit: no reply after {run.steps} steps")
            reply = text_of(end.messages[-1])
            problem = domain.objection(reply, gate, run, model)
            if not problem:
                run.reply = reply
                return
        if not last_try:
            add({"role": "user", "content": f"{claims.NOT_SENT} {problem} Try again.)"})
    gate.hand_over(f"false_claim: {problem}")


Agent = Callable[[Domain, Model, Gate, Run, Watch], None]  # `answer`, or another that is graded


def handle(
    domain: Domain,
    model: Model,
    ticket: Ticket,
    ledger: Ledger | None = None,
    *,
    conversation: str | None = None,
    watch: Watch = lambda message: None,
    agent: Agent = answer,
) -> Run:
    """Answer one message. Messages with the same `conversation` id share a memory.

    With none it is a *lone* ticket, which can go on under `run.conversation`.
    """
    if ledger is None:  # the one that the commands use
        with closing(open_ledger()) as ledger:
            return handle(
                domain, model, ticket, ledger, conversation=conversation, watch=watch, agent=agent
            )

    # The customer's words are stored first, so that nothing which follows can lose them.
    customer = ticket.customer_id
    with suppress(*DOMAIN_ERRORS):
        customer = customer and (domain.account_of(customer) or customer)
    message = ledger.conversations.receive(ticket, domain.name, customer, conversation)

    # A conversation takes one turn at a time. Nobody else knows a new one's id yet.
    name = f"conversation {conversation}"
    with ledger.lock(name, wait=600, keep=True) if conversation else nullcontext():
        return _turn(domain, model, message, customer, ledger, watch, agent)


def _turn(
    domain: Domain,
    model: Model,
    message: Entry,
    customer: str,
    ledger: Ledger,
    watch: Watch,
    agent: Agent,
) -> Run:
    """Take every message of the conversation that is still unanswered, and answer them as one."""
    ticket, talk, started = message.ticket, message.conversation, perf_counter()
    run = Run(
        ticket_id=ticket.ticket_id,
        ticket=ticket,
        domain=domain.name,
        conversation=talk,
        agent="loop" if agent is answer else "",
        steps=0,
        started_at=now(),
    )

    # Recall: the earlier turns, then the decisions and messages that have come in since.
    past = memory.recall(ledger, message, model.name)
    if message.number not in [entry.number for entry in past.unanswered]:
        return memory.answered_before(ledger, message, run, domain.hand_over_reply)
    prompt = {"role": "system", "content": domain.prompt}
    run.messages = [prompt, *past.messages, *map(memory.as_message, past.news)]
    run.remembered = len(past.messages)

    # Every tool call goes through the gate, which is also how a ticket is handed over.
    unanswered = [entry.ticket for entry in past.unanswered]
    origin = Origin(ticket, domain.name, customer, talk, past.occasion, unanswered[0].text)
    gate = Gate(ledger, origin, unanswered, handed_over=ledger.hand_overs.with_a_person(talk))

    # Answer, unless a person has the conversation. They will read the message.
    failure: BaseException | None = None
    try:
        if gate.handed_over is None:
            _check_length(run.messages)
            gate.tools = domain.tools_for(ticket, ledger)
            gate.tools += withdrawal_tools(gate)
            agent(domain, replace(model, usage=run.usage), gate, run, watch)
    except TooLong as error:
        failure = error
        gate.hand_over(f"too_long: {error}")
    except DOMAIN_ERRORS as error:
        failure = error
        is_worded = isinstance(error, ModelError | SetupError)  # others need their type and place
        run.error = storable(error) if is_worded else one_line(error)
        gate.hand_over(f"error: {run.error}", failed=True)

    # The outcome comes from what was done, and never from what was said.
    run.calls, run.trajectory = gate.calls, [call.name for call in gate.calls]
    run.proposals = [ledger.get(proposal_id) for proposal_id in gate.proposed]
    run.reason = run.error if run.error is not None else gate.handed_over
    run.outcome = outcome(domain, run)
    if run.outcome == "escalated":
        run.reply = domain.hand_over_reply

    # Store the turn, for the next one to recall.
    memory.keep(ledger, past, run, model.name, too_long=isinstance(failure, TooLong))
    run.seconds = perf_counter() - started
    if isinstance(failure, SetupError):  # no other ticket can work either, so the caller must know
        failure.run = run
        raise failure
    return run


def outcome(domain: Domain, run: Run) -> str:
    """One word for a run. If it asked for one kind of action, that kind may name it."""
    if run.error is not None:
        return "error"
    if run.reason is not None:
        return "escalated"
    standing = {proposal.action for proposal in run.proposals if proposal.status != "withdrawn"}
    names = {kind.outcome_name for kind in domain.actions if kind.stored_name() in standing}
    return "proposed" if len(names) > 1 else min(names, default="resolved")


def _check_length(messages: list[Message]) -> None:
    """A conversation has the same limit as one ticket."""
    written = [text_of(message) for message in messages if memory.is_the_customers(message)]
    if len(written) > 1 and sum(map(len, written)) > MAX_TICKET_CHARACTERS:
        raise TooLong(f"A conversation holds {MAX_TICKET_CHARACTERS:,} characters at most.")
