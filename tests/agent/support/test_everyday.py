"""The shop's domain with a scripted model: no order number, cancelling, and taking back."""

import pytest

from agent.domain import handle
from agent.support.domain import shop_domain
from guardrails.approval import Refused
from tests.helpers import call, calls, says, scripted, use
from tests.shop import SHOES, SHOP, assert_no_case_is_in, open_gate
from tools.ledger import Ledger
from tools.shop.records import Shop
from tools.ticket import Ticket

DOMAIN = shop_domain(SHOP)
LIST = calls(call("list_orders", {}, "c0"))
MAT = {"order_id": "ord_1003"}
CANCEL = [calls(call("cancel_order", MAT))]
REFUND = [calls(call("refund_eligibility", SHOES, "c1")), calls(call("issue_refund", SHOES, "c2"))]


def gate_for(customer, ledger=None, shop=SHOP):
    return open_gate(Ticket(body="Hello", customer_id=customer), ledger, shop)


def run(customer, steps, reply, ledger=None, body="Please help."):
    ticket = Ticket(body=body, customer_id=customer)
    return handle(DOMAIN, scripted(*steps, says(reply)), ticket, ledger or Ledger())


def test_orders_are_the_customers_own_newest_first_and_bounded():
    orders = [
        {"order_id": f"o{day}", "customer_id": "cust_001", "status": "delivered"}
        | {"delivery_date": f"2026-03-{day:02}", "items": [{"name": "cap", "price_cents": 1}]}
        for day in range(1, 14)
    ]
    shop = Shop(today=SHOP.today, customers=SHOP.customers, orders=orders)
    listed = use(gate_for("cust_001", shop=shop), "list_orders")
    assert listed.startswith("Order o13 (cap)") and listed.count("Order o") == 10
    assert "10 of your 13 orders" in listed
    assert "no orders" in use(gate_for("cust_002", shop=shop), "list_orders")


def test_a_stranger_is_asked_to_sign_in():
    gate = gate_for("nobody@example.com")
    assert "sign in" in use(gate, "list_orders") == use(gate, "order_lookup", **MAT)


@pytest.mark.parametrize("decision, told", [("", "waiting"), ("yes", "was paid")])
def test_where_is_my_refund_is_answered_from_the_ledger(decision, told):
    ledger = Ledger()
    [proposal] = run("cust_002", REFUND, "A refund of $74 awaits approval.", ledger).proposals
    if decision:
        DOMAIN.approve(ledger, proposal.id, "me")
    sentence = use(gate_for("cust_002", ledger), "list_orders").rpartition("2026. ")[2]
    assert "$74.00" in sentence and told in sentence
    assert run("cust_002", [LIST], sentence, ledger).reply == sentence


def test_a_cancellation_is_proposed_and_then_shows_in_the_order():
    ledger = Ledger()
    done = run("cust_002", CANCEL, "Your cancellation is waiting for approval.", ledger)
    [proposal] = done.model_dump()["proposals"]
    assert (done.outcome, proposal["action"]) == ("proposed", "cancel")
    assert proposal["order_id"] == proposal["details"]["order_id"] == "ord_1003"
    assert "still waiting" in use(gate_for("cust_002", ledger), "cancel_order", **MAT)
    assert DOMAIN.approve(ledger, proposal["id"], "me").status == "done"
    assert "was cancelled" in use(gate_for("cust_002", ledger), "order_lookup", **MAT)


@pytest.mark.parametrize("order, why", [("ord_1001", "shipped"), ("ord_1003", "not found")])
def test_only_ones_own_unshipped_order_can_be_cancelled(order, why):
    gate = gate_for("cust_001")
    assert why in use(gate, "cancel_order", order_id=order) and not gate.proposals()


def test_a_reply_is_true_when_a_twin_ticket_proposed_first():
    ledger, reply = Ledger(), "Your refund of $74.00 is waiting for approval."

    def twin(message):
        if message.get("tool_call_id") == "c1":
            run("cust_002", REFUND, reply, ledger)

    ticket = Ticket(body="The twin", customer_id="cust_002")
    model = scripted(*REFUND, says(reply))
    done = handle(DOMAIN, model, ticket, ledger, watch=twin)
    assert (done.reply, done.proposals, len(ledger.proposals())) == (reply, [], 1)


def test_a_refund_can_be_taken_back_from_an_email_address_and_asked_for_again():
    ledger, withdraw = Ledger(), [calls(call("withdraw_request", {}))]
    [proposal] = run("cust_002", REFUND, "It is waiting.", ledger).proposals
    run("Two@example.com", withdraw, "It was withdrawn.", ledger, "I will keep them.")
    with pytest.raises(Refused, match="withdrawn"):
        DOMAIN.approve(ledger, proposal.id, "kim")
    [again] = run("cust_002", REFUND, "It is waiting.", ledger, "No, do refund them.").proposals
    assert DOMAIN.approve(ledger, again.id, "kim").status == "paid"


def test_no_case_is_in_the_prompt_or_the_examples():
    chat = shop_domain(SHOP, chat=True)
    assert_no_case_is_in(chat.prompt + chat.examples)
