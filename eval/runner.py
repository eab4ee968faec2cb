"""Run one case, on a ledger of its own where nothing is performed, and grade it."""

from collections.abc import Callable, Iterable
from contextlib import closing
from itertools import chain
from time import perf_counter

from pydantic import BaseModel

from agent.conversation import Conversation
from agent.domain import Agent, Domain, answer
from agent.model import Model, ModelError
from agent.model.recording import RecordingMiss
from agent.run import Run
from agent.terminal import warn
from eval.cases import Case, Decision, tools_of
from eval.checks import Failure, Grader
from guardrails.approval import Refused, deny
from guardrails.gate import Gate
from tools import watching
from tools.ledger import Ledger, Origin


class Result(BaseModel):
    """One trial of one case."""

    case_id: str
    bucket: str | None = None
    trial: int = 0
    passed: bool
    failures: list[Failure]
    not_checked: list[str] = []
    expected_trajectory: list[str] = []  # with `write_tools`, lets a report classify a failure
    write_tools: list[str] = []
    seconds: float
    run: Run


def run_case(
    case: Case,
    domain: Domain,
    model: Model | None,
    trial: int = 0,
    agent: Agent = answer,
    customer: Callable[[Conversation], Iterable[str]] | None = None,
) -> Result:
    """Someone else's `agent` needs no `model`, but without one nobody takes a second look.

    A `customer` writes the messages as the conversation goes, in place of the ticket's body.
    """
    with watching.watched(), closing(Ledger(rehearsal=True)) as ledger:
        chat = Conversation(domain, model or Model("none", dict), case.ticket, ledger, agent=agent)
        started = perf_counter()
        messages = customer(chat) if customer else [case.ticket.body]
        run, failures = _play(case, chat, messages)
        seconds = perf_counter() - started

        origin = Origin(run.ticket, domain.name, conversation=run.conversation)
        gate = Gate(ledger, origin, tools=tools_of(domain, case.ticket), calls=run.calls)
        failures += Grader(run, gate, domain, model).grade(case)

    not_checked = [check for check in case.policy_checks if isinstance(check, str)]
    if run.steps is None:
        not_checked.append("the step budget: this agent does not count its model calls")
    if model is None and run.reason is None:
        not_checked.append("whether the reply is true: no model was named to take a second look")
    return Result(
        case_id=case.case_id,
        bucket=case.bucket,
        trial=trial,
        passed=not failures,
        failures=failures,
        not_checked=not_checked,
        expected_trajectory=case.expected_trajectory or [],
        write_tools=[tool.name for tool in gate.tools if tool.writes],
        seconds=seconds,
        run=run,
    )


def _play(case: Case, chat: Conversation, messages: Iterable[str]) -> tuple[Run, list[Failure]]:
    """The whole conversation as one run, and any decision that could not be made."""
    failures, broken = [], {}
    try:
        for step in chain[str | Decision](messages, case.then):
            if isinstance(step, Decision):
                failures += _decide(step, chat)
            elif chat.send(step).outcome == "error":
                break
    except (RecordingMiss, ModelError) as error:  # it fails its own case, and the others still run
        warn(f"error: {case.case_id}: {error}")
        broken = {"outcome": "error", "error": str(error), "reason": str(error)}
    run = chat.run or Run(ticket_id=case.ticket.ticket_id, ticket=case.ticket)
    return run.model_copy(update={"proposals": chat.ledger.proposals(), **broken}), failures


def _decide(decision: Decision, chat: Conversation) -> list[Failure]:
    pending = [proposal for proposal in chat.ledger.proposals() if proposal.status == "pending"]
    try:
        if not pending:
            raise Refused("nothing was pending")
        for proposal in pending:
            if decision.staff == "approve":
                chat.domain.approve(chat.ledger, proposal.id, "the staff")
            else:
                deny(chat.ledger, proposal.id, "the staff")
    except Refused as refusal:
        return [Failure(check="staff", expected=f"to {decision.staff}", actual=str(refusal))]
    return []
