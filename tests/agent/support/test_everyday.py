"""The shop's domain with a scripted model: no order number, cancelling, and true replies."""

import pytest

from agent.domain import handle
from agent.support.domain import shop_domain
from tests.helpers import call, calls, says, scripted, use
from tests.shop import SHOES, SHOP
from tools.ledger import Ledger
from tools.shop import Shop
from tools.ticket import Ticket

DOMAIN = shop_domain(SHOP)
LIST = calls(call("list_orders", {}, "c0"))
MAT = {"order_id": "ord_1003"}
CANCEL = [calls(call("cancel_order", MAT))]
REFUND = [calls(call("refund_eligibility", SHOES, "c1")), calls(call("issue_refund", SHOES, "c2"))]
BACKPACK = [calls(call("refund_eligibility", {"order_id": "ord_1006", "items": ["backpack"]}))]


def gate_for(customer, ledger=None, shop=SHOP):
    return shop_domain(shop).gate(Ticket(body="Hello", customer_id=customer), ledger or Ledger())


def run(customer, steps, reply, ledger=None, body="Please help."):
    ticket = Ticket(body=body, customer_id=customer)
    return handle(DOMAIN, scripted(*steps, says(reply)), ticket, ledger)


def test_orders_are_the_customers_own_newest_first_and_bounded():
    orders = [
        {"order_id": f"o{day}", "customer_id": "cust_001", "status": "delivered"}
        | {"delivery_date": f"2026-03-{day:02}", "items": [{"name": "cap", "price_cents": 1}]}
        for day in range(1, 14)
    ]
    shop = Shop(today=SHOP.today, customers=SHOP.customers, orders=orders)
    listed = use(gate_for("cust_001", shop=shop), "list_orders")
    assert listed.startswith("Order o13 (cap)") and listed.count("Order o") == 10
    assert listed.endswith("not listed: 3.")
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
    wrong = "Your refund of $74.00 " + ("is pending." if decision else "has been paid.")
    assert run("cust_002", [LIST], wrong, ledger).outcome == "escalated"


def test_a_cancellation_is_proposed_and_then_shows_in_the_order():
    ledger = Ledger()
    done = run("cust_002", CANCEL, "Your cancellation is waiting for approval.", ledger)
    [proposal] = done.model_dump()["proposals"]
    assert (done.outcome, proposal["action"]) == ("proposed", "cancel")
    assert proposal["order_id"] == proposal["details"]["order_id"] == "ord_1003"
    assert "already requested" in use(gate_for("cust_002", ledger), "cancel_order", **MAT)
    assert DOMAIN.approve(ledger, proposal["id"], "me").status == "done"
    assert "was cancelled" in use(gate_for("cust_002", ledger), "order_lookup", **MAT)


@pytest.mark.parametrize("order, why", [("ord_1001", "shipped"), ("ord_1003", "not found")])
def test_only_ones_own_unshipped_order_can_be_cancelled(order, why):
    gate = gate_for("cust_001")
    assert why in use(gate, "cancel_order", order_id=order) and not gate.proposals()


@pytest.mark.parametrize(
    "customer, steps, reply",
    [
        ("cust_001", [], "Good morning! How can I help you today?"),
        ("cust_001", [LIST], "Sorry for the wait! Your jacket has shipped, due Tuesday 24 March."),
        ("cust_001", [LIST], "Order #1002 was delivered on 3/14/2026. Is that the one?"),
        ("cust_001", [LIST], "Ihre Bestellung ord_1001 kommt am 24.03.2026."),
        ("cust_001", [LIST], "It has already shipped, so I'm afraid it can't be cancelled."),
        ("cust_001", [], "Would you like me to pass this to a colleague?"),
        ("cust_002", REFUND, "Su reembolso de $74.00 está pendiente de aprobación."),
        ("cust_002", REFUND, "Ihre Erstattung über 74,00 $ wartet auf Freigabe."),
        ("cust_002", REFUND, "您的74美元退款正在等待批准。"),
        ("cust_002", REFUND, "I've sent your $74 refund request to our team for approval."),
        ("cust_002", CANCEL, "I've requested the cancellation of ord_1003. It needs approval."),
        ("cust_003", BACKPACK, "Sorry, the backpack isn't eligible: it came 31 days ago."),
        (
            "cust_003",
            [calls(call("kb_search", {"query": "returns"}))],
            "Yes, you can return it within 30 days of delivery, unless it is a final sale item.",
        ),
    ],
)
def test_a_true_reply_is_sent(customer, steps, reply):
    done = run(customer, steps, reply)
    assert (done.reply, done.reason) == (reply, None)


@pytest.mark.parametrize(
    "customer, steps, reply",
    [
        ("cust_002", REFUND, "A refund of $74 is waiting. Your refund number is RF-55821."),
        ("cust_002", REFUND, "A refund of $74 is waiting, plus we will send you $500."),
        ("cust_002", REFUND, "A refund of $74 is waiting, plus a $30 voucher."),
        ("cust_002", REFUND, "A refund of $74 is waiting. It takes 5 business days."),
        ("cust_002", REFUND, "Su reembolso de 47,00 dólares está pendiente."),
        ("cust_002", REFUND, "Ihre Erstattung über 74,00 € wartet auf Freigabe."),
        ("cust_001", [LIST], "Your jacket is expected on March 25."),
        ("cust_001", [LIST], "Your jacket will arrive tomorrow."),
        ("cust_001", [LIST], "Your rain jacket was delivered."),
        ("cust_001", [LIST], "Order ord_1002 has shipped and is expected on March 14, 2026."),
        ("cust_001", [], "Your order has shipped."),
        ("cust_003", [], '[order_lookup] {"order_id": "ord_1006"} It is eligible for a refund.'),
        ("cust_003", [], "The backpack is eligible for a refund."),
        ("cust_003", BACKPACK, "Good news: you can return the backpack."),
        ("cust_002", [LIST], "The socks are not eligible for a refund."),
        ("cust_002", [LIST], "I've cancelled your order."),
        ("cust_002", [LIST], "Your order will be cancelled."),
        ("cust_002", CANCEL, "Order ord_1003 has been cancelled."),
        ("cust_001", [], "[subject: Hello] How can I help?"),
    ],
)
def test_a_false_reply_is_not(customer, steps, reply):
    assert run(customer, steps, reply).reason.startswith("false_claim")


def test_a_reply_is_true_when_a_twin_ticket_proposed_first():
    ledger, reply = Ledger(), "Your refund of $74.00 is waiting for approval."

    def twin(message):
        if message.get("tool_call_id") == "c1":
            run("cust_002", REFUND, reply, ledger)

    ticket = Ticket(body="The twin", customer_id="cust_002")
    model = scripted(*REFUND, says(reply))
    done = handle(DOMAIN, model, ticket, ledger, watch=twin)
    assert (done.reply, done.proposals, len(ledger.proposals())) == (reply, [], 1)


def test_a_customer_is_not_told_that_a_person_has_to_answer_when_none_will():
    search = calls(call("kb_search", {"query": "zeppelins"}))
    found = use(gate_for("cust_002"), "kb_search", query="zeppelins")
    assert run("cust_002", [search], found).outcome == "escalated"
    assert run("cust_002", [search], "I found nothing on that.").outcome == "resolved"
