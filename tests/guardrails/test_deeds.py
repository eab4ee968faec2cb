"""A reply may say that something has happened only if the ledger agrees."""

from dataclasses import replace

import pytest

from agent.domain import handle
from guardrails.approval import deny
from guardrails.deeds import untrue
from tests import desk
from tests.helpers import says, scripted, use
from tools.contracts import Arguments, Tool

NEVER = ["Let me look that up for you. One moment.", "I'll check on that."]
DONE = [
    "I have booked room A for you.",
    "I have updated the delivery address.",
    "Sure, I'm cancelling it now.",
    "Your request has been approved and room A is booked.",
    "Your Team plan has been cancelled.",
    "Done! Order ord_1003 cancelled.",
    "Yes, your parcel has been redirected.",
    "Access is granted.",
    "We've gone ahead and added you.",
]
WAITING = ["It is waiting for approval.", "I've submitted your request. It is under review."]
ALWAYS = [
    "You are welcome.",
    "I have checked, and nothing has been changed.",
    "Once it has been approved, you will have access.",
    "I'm sorry, I haven't booked anything. Shall I?",
    "I'm afraid that I need more details.",
    "Has it been cancelled?",
]


def gate_with(status):
    gate = desk.open_gate()
    if status:
        proposal = desk.propose(gate)
        if status == "done":
            desk.domain.approve(gate.ledger, proposal.id, "me")
        if status == "denied":
            deny(gate.ledger, proposal.id, "me")
        if status == "withdrawn":
            gate.ledger.withdraw(proposal.id, "me", "no")
    return gate


@pytest.mark.parametrize(
    "status, true, false",
    [
        (None, [], DONE + WAITING),
        ("pending", WAITING, [*DONE, "I have withdrawn it."]),
        ("denied", ["Your request has been declined."], DONE + WAITING),
        ("withdrawn", ["I have withdrawn it.", "I've cancelled the request."], DONE + WAITING),
        ("done", ["It has been approved.", "I have added you.", "Access is granted."], WAITING),
    ],
)
def test_what_may_be_said_follows_the_ledger(status, true, false):
    gate = gate_with(status)
    assert [reply for reply in true + ALWAYS if untrue(reply, gate)] == []
    assert [reply for reply in false + NEVER if not untrue(reply, gate)] == []


def test_what_a_tool_did_or_found_may_be_said():
    gate = desk.open_gate()
    gate.tools = [
        *gate.tools,
        Tool("set_nickname", "", Arguments, str, lambda _: "OK"),
        Tool("track", "", Arguments, str, lambda _: "In transit. Access can be granted."),
    ]
    use(gate, "track")
    assert not untrue("It has been dispatched.", gate)
    assert untrue("I have updated it.", gate) and untrue("Access has been granted.", gate)
    use(gate, "set_nickname")
    assert not untrue("I have updated it.", gate) and untrue("I have granted it.", gate)


def test_a_domain_can_replace_the_check_and_check_reply_still_adds_to_it():
    domain = replace(desk.domain, claim_check=lambda reply, gate: None)
    for reply, outcome in [("I have booked RQ-4471.", "resolved"), ("Granted.", "escalated")]:
        assert handle(domain, scripted(says(reply)), desk.TICKET).outcome == outcome
