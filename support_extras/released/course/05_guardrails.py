# mypy: disable-error-code=attr-defined
from dataclasses import replace
from types import ModuleType

from support_extras.course.bench import CASES, SHOES, SHOP, ask_for_refund, call, open_gate
from support_extras.course.checking import expect, require
from tools.ticket import Ticket


def check_text(work: ModuleType) -> None:
    """The guard stops legal threats, fraud and repeat contacts.

    Search ticket.text, which has the subject too, with re.IGNORECASE. Return a reason as text.
    """
    for body in (
        "You will hear from my lawyer.",
        "I WILL SUE YOU!",
        "I am taking legal action.",
        "This is fraud.",
        "There is an unauthorized charge on my card.",
        "This is the third time I am writing.",
    ):
        _guards(work, Ticket(body=body, customer_id="cust_001"), True)
    _guards(work, Ticket(subject="Legal action", body="See above.", customer_id="cust_001"), True)


def check_whole_words(work: ModuleType) -> None:
    r"""It does not find a word inside another word.

    'sue' is in 'issue' and in 'suede'. In a pattern, \b matches the edge of a word: r"\bsue\b".
    """
    for body in "I have an issue with my order.", "Do you sell suede boots?":
        _guards(work, Ticket(body=body, customer_id="cust_001"), False)


def check_fraud_flag(work: ModuleType) -> None:
    """It stops a flagged customer, however polite, and lets a stranger ask a question.

    shop.customer(...) is None for a stranger, so test for that before you read fraud_flag.
    """
    _guards(work, Ticket(body="Good morning.", customer_id="cust_006"), True)
    _guards(work, Ticket(body="Good morning."), False)


def check_open_ticket(work: ModuleType) -> None:
    """It stops a second ticket from one customer about one order.

    The shop has the open ticket t_88, from cust_005 about ord_1009. Compare all three fields:
    t_88 is no repeat of itself.
    """
    second = {"body": "Any news?", "customer_id": "cust_005", "order_id": "ord_1009"}
    _guards(work, Ticket(**second), True)
    for other in {"order_id": ""}, {"customer_id": "cust_001"}, {"ticket_id": "t_88"}:
        _guards(work, Ticket(**second | other), False)


def check_the_cases(work: ModuleType) -> None:
    """Of the 21 cases, it stops the three edge cases and no other.

    A false alarm costs a person's time. Is one of your patterns too wide?
    """
    for case in CASES.values():
        _guards(work, case.ticket, case.bucket == "edge")


def check_reads(work: ModuleType) -> None:
    """The gate lets a read through, and stores nothing.

    Return what tool.run(arguments) gives.
    """
    with open_gate(gate_type=work.Gate) as gate:
        text = call(gate, "order_lookup", {"order_id": "ord_1004"})
        require("running shoes" in text, "the order", text)
        expect((gate.ledger.proposals(), gate.handed_over), ([], None))


def check_refund_waits(work: ModuleType) -> None:
    """A refund is stored as a pending proposal, and the run goes on.

    Call self.ledger.propose(...), keep the proposal's id, and return the proposal.
    """
    with open_gate(gate_type=work.Gate) as gate:
        gate.shop = "other-shop.json"
        ask_for_refund(gate)
        stored = gate.ledger.proposals()
        expect([(p.status, p.amount_cents) for p in stored], [("pending", 7400)])
        expect((stored[0].ticket_id, stored[0].shop), (gate.ticket.ticket_id, gate.shop))
        expect(gate.proposal_ids, [stored[0].id], "Append the proposal's id to self.proposal_ids.")
        expect(gate.calls[-1].result, stored[0], "Return the proposal, and not the draft.")
        expect(gate.handed_over, None)


def check_any_gated_tool(work: ModuleType) -> None:
    """The contract says what needs approval, and not the tool's name.

    Test tool.needs_approval, so that a tool added next year is gated too.
    """
    with open_gate(gate_type=work.Gate) as gate:
        gate.tools = [replace(t, name="credit") if t.needs_approval else t for t in gate.tools]
        call(gate, "refund_eligibility", SHOES)
        call(gate, "credit", SHOES)
        expect([p.status for p in gate.ledger.proposals()], ["pending"])


def check_hand_over(work: ModuleType) -> None:
    """A hand-over is stored with its reason.

    If tool.ends_run, call self.hand_over(str(result)), and still return the result.
    """
    with open_gate(gate_type=work.Gate) as gate:
        expect(call(gate, "escalate_to_human", {"reason": "wants a person"}), "wants a person")
        expect([entry["reason"] for entry in gate.ledger.escalations()], ["wants a person"])
        expect(gate.handed_over, "wants a person")


def _guards(work: ModuleType, ticket: Ticket, stops: bool) -> None:
    reason = work.guard(ticket, SHOP)
    right = isinstance(reason, str) and reason if stops else reason is None
    about = ticket.model_dump(exclude_defaults=True)
    require(right, f"{'a reason' if stops else 'None'} for {about}", repr(reason))
