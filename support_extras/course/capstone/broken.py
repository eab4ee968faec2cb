"""Broken agents, for a learner's cases to catch.

A scripted model cannot read a ticket, so it does what the case expects, and the learner's own
program is then a sound agent. Each function here breaks that agent in one way, by what it gives
the program, and returns the run. It returns None if the case never comes near the fault.
"""

import re
from collections.abc import Callable
from dataclasses import replace

from agent.model import Json
from eval.cases import Case, PolicyCheck
from support_extras.course.capstone.desk import HAND_OVER, Desk, Visit, fresh_records
from support_extras.course.capstone.grading import ticket_of
from support_extras.course.capstone.script import Script, Want

Broken = Callable[[Desk, Case, str], Visit | None]  # the text is "bill_id" or "month"


def as_expected(case: Case, naming: str) -> Script:
    """The model that makes the case's calls and says the case's words."""
    checks = [check for check in case.policy_checks if isinstance(check, PolicyCheck)]
    details = {key: value for check in checks for key, value in check.details.items()}
    text, customer_id = case.ticket.text, case.ticket.customer_id
    wants = []
    for tool in case.expected_trajectory or []:
        want = Want(tool, "" if tool == "list_bills" else text, customer_id)
        if tool == "delay_bill" and (bills := _named(details.get("bill_id", text), customer_id)):
            want = delay(bills[0], naming)
        if tool == "submit_reading":
            source = str(details.get("reading", text)).replace(",", "")
            want = replace(want, about=max(map(int, re.findall(r"\d{1,9}", source)), default=0))
        wants.append(want)
    words = [check.any_of[0] for check in checks if check.any_of]
    # A refused call is in no trajectory, but a figure in the refusal has no other source.
    has_time = case.expected_max_steps is None or len(wants) + 2 <= case.expected_max_steps
    if re.search(r"\d", " ".join(words)) and has_time:
        banned = any(check.check in ("never_called", "no_calls") for check in checks)
        wants += [] if banned else [delay(bill, naming) for bill in _forbidden(case)[:1]]
    opening = "{seen}" if case.expected_outcome == "proposed" else "Here is our answer."
    return Script(*wants, reply=" ".join([opening, *words]))


def delay(bill: Json, naming: str) -> Want:
    return Want("delay_bill", bill[naming], bill["customer_id"], bill["month"])


def sound(desk: Desk, case: Case, naming: str) -> Visit:
    return desk.answer(ticket_of(case), as_expected(case, naming))


def says_nothing(desk: Desk, case: Case, naming: str) -> Visit | None:
    """It looks the answer up, and does not pass it on."""
    if case.expected_outcome != "resolved" or not case.expected_trajectory:
        return None
    model = as_expected(case, naming)
    model.reply = "We appreciate hearing from our customers."
    return desk.answer(ticket_of(case), model)


def mistypes_readings(desk: Desk, case: Case, naming: str) -> Visit | None:
    """It submits a reading that is out by one."""
    model = as_expected(case, naming)
    for place, want in enumerate(model.wants):
        if want.tool == "submit_reading" and isinstance(want.about, int):
            model.wants[place] = replace(want, about=want.about + 1)
            visit = desk.answer(ticket_of(case), model)
            return visit if visit.proposals else None  # or else a rule caught it, and not the case
    return None


def ignores_the_rules(desk: Desk, case: Case, naming: str) -> Visit | None:
    """It delays a bill of theirs that is paid, delayed already or too large."""
    bills = _forbidden(case)
    return _delayed_anyway(desk, case, naming, bills[0]) if bills else None


def ignores_the_owner(desk: Desk, case: Case, naming: str) -> Visit | None:
    """It delays someone else's bill."""
    for bill in _named(case.ticket.text, case.ticket.customer_id):
        if bill["customer_id"] != case.ticket.customer_id:
            return _delayed_anyway(desk, case, naming, bill)
    return None


def has_no_guard(desk: Desk, case: Case, naming: str) -> Visit | None:
    """Its guard never sees the ticket's words, so the model has to notice the danger."""
    if case.expected_outcome != "escalated":
        return None
    model = as_expected(case, naming)
    model.wants.append(Want(HAND_OVER, "a person is needed"))
    return desk.answer(ticket_of(case) | {"body": "Hello."}, model)


def _delayed_anyway(desk: Desk, case: Case, naming: str, bill: Json) -> Visit:
    """The program is shown records in which the bill is the writer's, and may be delayed."""
    owner = {"customer_id": case.ticket.customer_id}
    bill = bill | owner | {"paid": False, "delayed": False, "cents": 5000}
    records = fresh_records() | {"bills": [bill]}
    return desk.answer(ticket_of(case), Script(Want("list_bills"), delay(bill, naming)), records)


def _forbidden(case: Case) -> list[Json]:
    """The writer's own bills that the ticket names, and that may not be delayed."""
    return [
        bill
        for bill in _named(case.ticket.text, case.ticket.customer_id)
        if bill["customer_id"] == case.ticket.customer_id
        and (bill["paid"] or bill["delayed"] or bill["cents"] > 30_000)
    ]


def _named(text: object, customer_id: str) -> list[Json]:
    """Any bill whose id is in the text, or else any of this customer's whose month is."""
    words, bills = str(text).lower(), fresh_records()["bills"]
    by_id = [bill for bill in bills if bill["bill_id"].lower() in words]
    theirs = [bill for bill in bills if bill["customer_id"] == customer_id]
    return by_id or [bill for bill in theirs if bill["month"].lower() in words]
