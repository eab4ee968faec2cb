"""A domain is all that is particular to one agent, and `handle` answers a message with it.

Start here. This file shows a message's whole way:

    handle():  store the message -> recall -> answer() -> outcome -> store the turn
    answer():  guard -> loop -> claim check, with one more try

That is one *turn*. Whatever goes wrong in it, a person gets the ticket. No turn waits for an
approval, which comes later and often from another process. To follow a request there, read on:

    agent/loop.py           the model calls a tool
    guardrails/gate.py      the tool returns an Action, which the gate stores as a proposal
    guardrails/approval.py  `Domain.approve`: check -> store the decision -> perform, once
"""

from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, closing, suppress
from dataclasses import KW_ONLY, dataclass, field, replace
from functools import partial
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
from tools.database import now
from tools.files import InputError
from tools.ledger import Ledger, open_ledger
from tools.proposal import Action, StoredAction, refuse_unless_plain
from tools.ticket import Ticket

__all__ = ["Agent", "Domain", "Watch", "answer", "handle", "opening", "outcome"]

Watch = Callable[[Message], None]  # is shown each message of the loop as it happens
Agent = Callable[["Domain", Model, Gate, Run, Watch], None]  # `answer`, or another that is graded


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
        """The claim check: what is wrong with a reply, or None. The eval asks here too."""
        if gate.handed_over is not None:  # the reply will be our own fixed sentence
            return None
        if self.claim_check:
            return self.claim_check(reply, gate) or self.check_reply(reply, gate)
        messages = [message | {"content": text_of(message)} for message in run.messages]
        problem = claims.slip(reply, gate, messages) or self.check_reply(reply, gate)
        if problem or model is None or claims.only_quotes(reply, gate.calls):
            return problem
        return claims.second_look(model.yes_or_no, claims.record(gate, messages), reply)


def answer(domain: Domain, model: Model, gate: Gate, run: Run, watch: Watch) -> None:
    """Take a turn through the guard, the loop and the claim check, to a reply or a hand-over."""
    # The guard reads every message that is still unanswered, before any model does.
    for ticket in gate.unanswered:
        if reason := domain.guard(ticket):
            return gate.hand_over(reason)

    objection: str | None
    try:
        reply = _loop(domain, model, gate, run, watch)
    except NotAReply:
        reply, objection = "", "That was neither a real tool call nor a reply for the customer."
    else:
        objection = domain.objection(reply, gate, run, model)

    if objection:
        # The model gets one more try, and a person gets the ticket if that is false too.
        _add(run, watch, {"role": "user", "content": f"{claims.NOT_SENT} {objection} Try again.)"})
        reply = _loop(domain, model, gate, run, watch)
        if objection := domain.objection(reply, gate, run, model):
            return gate.hand_over(f"false_claim: {objection}")
    run.reply = reply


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
    with ExitStack() as held:
        ledger = ledger or held.enter_context(closing(open_ledger()))  # the commands' own

        # 1. Store the message, so that nothing which follows can lose it.
        customer = ticket.customer_id
        with suppress(*DOMAIN_ERRORS):
            customer = customer and (domain.account_of(customer) or customer)
        message = ledger.conversations.receive(ticket, domain.name, customer, conversation)

        # 2. Wait for any turn that is under way. Then recall the earlier turns, and what is new.
        if conversation:
            held.enter_context(ledger.lock(f"conversation {conversation}", wait=600, keep=True))
        past, started = memory.recall(ledger, message, model.name), perf_counter()
        run = Run(
            ticket_id=message.ticket.ticket_id,
            ticket=message.ticket,
            domain=domain.name,
            conversation=message.conversation,
            agent="loop" if agent is answer else "",
            steps=0,
            started_at=now(),
        )
        if message.number not in [entry.number for entry in past.unanswered]:
            return memory.answered_before(ledger, message, run, domain.hand_over_reply)
        run.messages, run.remembered = past.for_the_model(domain.prompt), len(past.messages)

        # 3. Answer, unless a person has the conversation. Every tool call passes the gate.
        gate = Gate(ledger, past.origin(run, customer), [entry.ticket for entry in past.unanswered])
        gate.handed_over = ledger.hand_overs.with_a_person(run.conversation)
        failure = None
        if gate.handed_over is None:
            failure = _try(agent, domain, model, gate, run, watch)

        # 4. Read the outcome from what was done, and never from what was said.
        run.calls, run.trajectory = gate.calls, [call.name for call in gate.calls]
        run.proposals = [ledger.get(proposal_id) for proposal_id in gate.proposed]
        run.reason = run.error if run.error is not None else gate.handed_over
        run.outcome = outcome(domain, run)
        if run.outcome == "escalated":
            run.reply = domain.hand_over_reply

        # 5. Store the turn, for the next one to recall.
        memory.keep(ledger, past, run, model.name, too_long=isinstance(failure, TooLong))
        run.seconds = perf_counter() - started
        if isinstance(failure, SetupError):  # no other ticket can work either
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


def _try(
    agent: Agent, domain: Domain, model: Model, gate: Gate, run: Run, watch: Watch
) -> BaseException | None:
    """Give the agent its tools and run it. If it fails, hand over and return the failure."""
    try:
        memory.check_length(run.messages)
        gate.tools = domain.tools_for(gate.ticket, gate.ledger)
        gate.tools += withdrawal_tools(gate)
        agent(domain, replace(model, usage=run.usage), gate, run, watch)
    except TooLong as error:
        gate.hand_over(f"too_long: {error}")
        return error
    except DOMAIN_ERRORS as error:
        is_worded = isinstance(error, ModelError | SetupError)  # others need their type and place
        run.error = storable(error) if is_worded else one_line(error)
        gate.hand_over(f"error: {run.error}", failed=True)
        return error
    gate.hand_over_if_unfinished()
    return None


def _loop(domain: Domain, model: Model, gate: Gate, run: Run, watch: Watch) -> str:
    """Run `loop.py` with the steps that are left. Gives the reply, or "" after a hand-over."""
    # Hints are sent only to the embedded model, whose engine narrows its choices by them.
    waits = "needs_confirmation" if domain.confirms else "needs_approval"
    writers = [tool for tool in gate.tools if tool.writes]
    roles = {tool.name: "ends_run" if tool.ends_run else waits for tool in writers}

    def ask(**request: Any) -> Any:
        run.steps = (run.steps or 0) + 1
        completion = model(**request, hints={"examples": domain.examples, "roles": roles})
        message = completion.choices[0].message
        if not message.tool_calls:  # this raises NotAReply if it is empty, or a call as text
            spoken(text_of({"content": message.content}), [tool.name for tool in gate.tools])
        return completion

    schemas, steps = [tool.schema() for tool in gate.tools], domain.max_steps - (run.steps or 0)
    end = loop.run(ask, run.messages, schemas, gate.execute, steps, partial(_add, run, watch))
    if end.stop == "step_limit":
        gate.hand_over(f"step_limit: no reply after {run.steps} steps")
    return text_of(end.messages[-1]) if end.stop == "reply" else ""


def _add(run: Run, watch: Watch, message: Message) -> None:
    run.messages.append(message)
    watch(message)
