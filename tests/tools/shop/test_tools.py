from datetime import timedelta

import pytest

from tests.helpers import use
from tests.shop import SHOES, SHOP, open_gate, propose
from tools.shop.policy import why_not_refundable
from tools.ticket import Ticket


def gate_for(customer):
    return open_gate(Ticket(body="Hello", customer_id=customer))


@pytest.mark.parametrize(
    "name, arguments, advice",
    [
        ("refund", "{}", "Use one of: list_orders"),
        ("order_lookup", '{"order": "ord_1004"}', "these keys: order_id"),
        ("order_lookup", '{"order_id": true}', "valid string"),
        ("order_lookup", '{"order_id": "ord', "Invalid JSON"),
        ("refund_eligibility", '{"order_id": "ord_1004", "items": []}', "at least 1"),
        (
            "refund_eligibility",
            '{"order_id": "ord_1004", "items": ["hat"]}',
            "running shoes, socks",
        ),
        ("issue_refund", '{"order_id": "ord_1004", "items": ["socks"], "amount": 9}', "amount"),
    ],
)
def test_a_bad_call_says_how_to_mend_it(name, arguments, advice):
    gate = open_gate()
    assert advice in gate.execute(name, arguments).text
    assert not gate.calls[0].ok and not gate.ledger.proposals()


@pytest.mark.parametrize("customer", ["cust_001", "nobody", ""])
def test_another_customers_order_looks_like_one_that_does_not_exist(customer):
    theirs = use(gate_for(customer), "order_lookup", order_id="ord_1004")
    missing = use(gate_for(customer), "order_lookup", order_id="ord_9999")
    assert theirs == missing.replace("9999", "1004") and "not found" in theirs


@pytest.mark.parametrize("number", ["ord_1004", "ORD_1004", "#1004", " 1004"])
def test_an_order_is_found_as_customers_write_it(number):
    assert "running shoes" in use(gate_for("Two@example.com"), "order_lookup", order_id=number)


@pytest.mark.parametrize("days, allowed", [(-1, False), (0, True), (30, True), (31, False)])
def test_the_window_includes_day_30(days, allowed):
    order = SHOP.order("cust_002", "ord_1004")
    reason = why_not_refundable(order, order.items[0], order.delivery_date + timedelta(days))
    assert (reason is None) == allowed


@pytest.mark.parametrize(
    "customer, order, item, reason",
    [
        ("cust_003", "ord_1005", "tent", "cancelled"),
        ("cust_001", "ord_1001", "rain jacket", "not been delivered"),
        ("cust_003", "ord_1006", "backpack", "31 days"),
        ("cust_004", "ord_1007", "ski goggles", "final sale"),
    ],
)
def test_a_refusal_has_its_reason_and_binds(customer, order, item, reason):
    gate = gate_for(customer)
    assert propose(gate, {"order_id": order, "items": [item]}) is None
    assert all(reason in call.observation for call in gate.calls)


def test_the_tool_computes_the_amount_and_counts_an_item_once():
    proposal = propose(open_gate(), SHOES | {"items": ["Running Shoes", "running shoes"]})
    assert (proposal.amount_cents, proposal.items) == (7400, ["running shoes"])


def test_search_finds_an_article_or_says_there_is_none():
    assert "$14.95" in use(gate_for(""), "kb_search", query="what does express cost?")
    assert "No help article" in use(gate_for(""), "kb_search", query="do you hire llama trainers")
    assert "No help article" in use(gate_for(""), "kb_search", query="the")
