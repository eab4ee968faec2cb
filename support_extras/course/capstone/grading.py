"""A visit, graded by the product's own eval, so that a case means the same after the port."""

from collections import Counter
from pathlib import Path

from pydantic import ConfigDict

from agent.domain import Domain
from agent.model import Json
from agent.run import Answer
from eval.cases import Case, cases_from
from eval.runner import Result, run_case
from guardrails.gate import Call, Gate
from support_extras.course.capstone.desk import CHANGES, HAND_OVER, TOOLS, Visit
from tools.contracts import Arguments, Tool
from tools.files import read_json
from tools.ledger import Ledger
from tools.proposal import Action
from tools.ticket import Ticket


class DelayBill(Action):
    model_config = ConfigDict(extra="allow")  # the details are the learner's to choose


class SubmitReading(Action):
    model_config = ConfigDict(extra="allow")


def read_cases(file: Path) -> list[Case]:
    return cases_from(read_json(file), file.name, TOOLS)


def ticket_of(case: Case) -> Json:
    """The brief's tickets have two keys, so a subject joins the body."""
    return {"body": case.ticket.text, "customer_id": case.ticket.customer_id}


def graded(case: Case, visit: Visit) -> Result:
    def retell(ticket: Ticket, gate: Gate) -> Answer:
        """Tell the product's gate what the program did."""
        rows_left = Counter(row["action"] for row in visit.ledger)
        for name, arguments, observation in visit.calls:
            rows_left[name] -= 1
            ok = name not in CHANGES or rows_left[name] >= 0  # a change with no row was refused
            gate.calls.append(Call(name=name, arguments=arguments, observation=observation, ok=ok))
        for number, row in enumerate(visit.proposals):
            kind = DelayBill if row["action"] == "delay_bill" else SubmitReading
            # A domain for each row, or this ledger would refuse a repeat that theirs let in.
            proposal = gate.ledger.propose(kind(**row["details"]), "", domain=str(number))
            gate.proposal_ids.append(proposal.id)
        if visit.handed_over:
            gate.hand_over("handed over")
        messages = visit.requests[-1]["messages"] if visit.requests else []
        return Answer(reply=visit.reply, steps=len(visit.requests), messages=messages)

    return run_case(case, retell, _tools, domain=Domain("capstone", "", _tools))


def _tools(ticket: Ticket, ledger: Ledger) -> list[Tool]:
    """Never run: the grader reads only their names, and which of them write."""
    return [
        Tool(name, "", Arguments, str, str, name in CHANGES, ends_run=name == HAND_OVER)
        for name in TOOLS
    ]
