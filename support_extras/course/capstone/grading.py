"""A visit, graded by the product's own eval, so that a case means the same after the port."""

from collections import Counter
from pathlib import Path

from pydantic import ConfigDict

from agent.domain import Domain, Watch
from agent.model import Json, Model
from agent.run import Run
from eval.cases import Case, cases_of
from eval.runner import Result, run_case
from guardrails.gate import Call, Gate
from support_extras.course.capstone.desk import HAND_OVER, TOOLS, Visit
from tools.contracts import Arguments, Tool
from tools.proposal import Action


class DelayBill(Action):
    model_config = ConfigDict(extra="allow")  # the details are the learner's to choose


class SubmitReading(Action):
    model_config = ConfigDict(extra="allow")


_ACTIONS: dict[str, type[Action]] = {"delay_bill": DelayBill, "submit_reading": SubmitReading}
# These are never run: the grader reads only their names, and which of them write.
_TOOLS = [
    Tool(name, "", Arguments, _ACTIONS.get(name, str), str, name in _ACTIONS, name == HAND_OVER)
    for name in TOOLS
]
_DOMAIN = Domain("capstone", "", lambda ticket, ledger: _TOOLS, list(_ACTIONS.values()))


def read_cases(file: Path) -> list[Case]:
    return list(cases_of(_DOMAIN, file).values())


def ticket_of(case: Case) -> Json:
    """The brief's tickets have two keys, so a subject joins the body."""
    return {"body": case.ticket.text, "customer_id": case.ticket.customer_id}


def graded(case: Case, visit: Visit, judge: Model | None = None) -> Result:
    """`judge` takes the claim check's second look, for a case that asks for a true reply."""

    def retell(domain: Domain, model: Model, gate: Gate, run: Run, watch: Watch) -> None:
        """Tell the product's gate what the program did."""
        rows_left = Counter(row["action"] for row in visit.ledger)
        for name, arguments, observation in visit.calls:
            rows_left[name] -= 1
            ok = name not in _ACTIONS or rows_left[name] >= 0  # a change with no row was refused
            gate.calls.append(Call(name=name, arguments=arguments, observation=observation, ok=ok))
        for number, row in enumerate(visit.proposals):
            # A domain for each row, or this ledger would refuse a repeat that theirs let in.
            origin = gate.origin._replace(domain=str(number))
            gate.ledger.propose(_ACTIONS[row["action"]](**row["details"]), origin)
        if visit.handed_over:
            gate.hand_over("handed over")
        run.reply, run.steps = visit.reply, len(visit.requests)
        if visit.requests:
            run.messages = visit.requests[-1]["messages"]

    return run_case(case, _DOMAIN, judge, agent=retell)
