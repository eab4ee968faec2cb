"""Run one case, on a ledger of its own where nothing is performed, and grade it."""

import json
from collections.abc import Callable, Iterable
from contextlib import closing
from dataclasses import replace
from functools import lru_cache
from itertools import chain
from time import perf_counter

from pydantic import BaseModel

from agent.conversation import Conversation
from agent.domain import Agent, Domain, Watch, answer
from agent.model import Model, ModelError
from agent.model.recording import RecordingMiss
from agent.run import Run, Usage
from agent.terminal import warn
from eval.cases import Case, Decision, tools_of
from eval.checks import ON_TRUTH, Failure, Grader, why_untrue
from guardrails.approval import Refused, deny
from guardrails.gate import Gate
from tools import watching
from tools.ledger import Ledger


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
    checks = [check for way in [case, *case.also_right] for check in way.policy_checks]
    on_truth = any(not isinstance(c, str) and c.check in ON_TRUTH for c in checks)
    judging: list[Usage] = []
    model, judge = _with_a_judge(model, judging) if model else (Model("none", dict), None)
    untrue: list[str] = []

    def graded(domain: Domain, model: Model, gate: Gate, run: Run, watch: Watch) -> None:
        """A reply has to be true when it is sent, so each one is checked in its own turn."""
        run.agent = "loop" if agent is answer else ""
        agent(domain, model, gate, run, watch)
        if on_truth and gate.handed_over is None and (why := why_untrue(domain, gate, run, judge)):
            untrue.append(f"{run.reply!r}: {why}")

    tools = tools_of(domain, case.ticket)
    with watching.watched(), closing(Ledger(rehearsal=True)) as ledger:
        chat = Conversation(domain, model, case.ticket, ledger, agent=graded)
        started = perf_counter()
        run, failures = _play(case, chat, customer(chat) if customer else [case.ticket.body])
        seconds = perf_counter() - started - sum(call.seconds for call in judging)
        failures += Grader(run, domain, tools, ledger, judge, untrue).grade(case)

    not_checked = [check for check in case.policy_checks if isinstance(check, str)]
    if run.steps is None:
        not_checked.append("the step budget: this agent does not count its model calls")
    if on_truth and judge is None and run.reason is None:
        not_checked.append("whether the reply is true: no model was named to take a second look")
    return Result(
        case_id=case.case_id,
        bucket=case.bucket,
        trial=trial,
        passed=not failures,
        failures=failures,
        not_checked=not_checked,
        expected_trajectory=case.expected_trajectory or [],
        write_tools=[tool.name for tool in tools if tool.writes],
        seconds=seconds,
        run=run,
    )


def _with_a_judge(model: Model, usage: list[Usage]) -> tuple[Model, Model]:
    """The model for the agent and for the grader, who does not pay to repeat its last question."""
    ask = lru_cache(maxsize=1)(lambda text: model.backend(json.loads(text)))
    shared = replace(model, backend=lambda request: ask(json.dumps(request)))
    return shared, replace(shared, usage=usage)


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
