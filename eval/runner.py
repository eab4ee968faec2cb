"""Run one case on any agent, with tools and a ledger of its own, and grade it."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing
from time import perf_counter

from pydantic import BaseModel

from agent.domain import Domain
from agent.model.recording import RecordingMiss
from agent.run import Agent, Answer, Run, finish
from agent.terminal import warn
from eval.cases import Case
from eval.checks import Failure, grade
from guardrails.gate import Gate, one_line
from tools import watching
from tools.contracts import Tool
from tools.ledger import Ledger
from tools.ticket import Ticket

MakeTools = Callable[[Ticket, Ledger], Sequence[Tool]]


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
    agent: Agent,
    make_tools: MakeTools,
    trial: int = 0,
    gate_type: type[Gate] = Gate,
    *,
    domain: Domain | None = None,  # whose rules say what a false claim is
) -> Result:
    with ExitStack() as stack:
        stack.enter_context(watching.watched())
        ledger = stack.enter_context(closing(Ledger()))
        gate = gate_type([], case.ticket, ledger)
        gate.domain = domain.name if domain else ""
        try:
            gate.tools = make_tools(case.ticket, ledger)
        except KeyboardInterrupt:
            raise
        except BaseException as error:
            if not domain:  # a caller with tools of its own gets the traceback
                raise
            gate.error = one_line(error)
        started = perf_counter()
        run = finish(gate, Answer(steps=0)) if gate.error else _play(case, agent, gate)
        seconds = perf_counter() - started
        failures = grade(case, run, gate, domain)
    not_checked = [check for check in case.policy_checks if isinstance(check, str)]
    if run.steps is None:
        not_checked.append("the step budget: this agent does not count its model calls")
    return Result(
        case_id=case.case_id,
        bucket=case.bucket,
        trial=trial,
        passed=not failures,
        failures=failures,
        not_checked=not_checked,
        expected_trajectory=case.expected_trajectory,
        write_tools=[tool.name for tool in gate.tools if tool.writes],
        seconds=seconds,
        run=run,
    )


def _play(case: Case, agent: Agent, gate: Gate) -> Run:
    """The run of a case's last message. Its calls, proposals and steps are the whole case's."""
    gate.conversation = case.case_id if case.then else ""
    run = finish(gate, agent(case.ticket, gate))
    for text in case.then:
        if run.outcome == "error":
            break
        gate.ticket = gate.ticket.model_copy(update={"body": f"{gate.ticket.body}\n\n{text}"})
        ticket = case.ticket.model_copy(update={"body": text, "subject": "", "order_id": ""})
        before, run = run, finish(gate, agent(ticket, gate))
        run.usage = before.usage + run.usage
        run.steps = None if run.steps is None else (before.steps or 0) + run.steps
    return run


def past_a_miss(case_id: str, agent: Agent) -> Agent:
    """A request that was never recorded fails its own case, and the others still run."""

    def attempt(ticket: Ticket, gate: Gate) -> Answer:
        try:
            return agent(ticket, gate)
        except RecordingMiss as miss:
            warn(f"error: {case_id}: {miss}")
            return miss.run or Answer(error=str(miss))

    return attempt
