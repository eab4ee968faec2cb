"""Approving a refund: as it was asked for, or with less in it."""

import json
import random
from pathlib import Path

import pytest

from agent.support.domain import shop_domain
from guardrails.approval import Refused, deny
from tests.helpers import use
from tests.shop import SHOES, SHOP, open_gate, propose
from tools.ledger import Ledger
from tools.shop import payments
from tools.ticket import Ticket

approve = shop_domain().approve
BOTH = SHOES | {"items": ["running shoes", "socks"]}
SOCKS = SHOES | {"items": ["socks"]}


@pytest.fixture
def paid(monkeypatch):
    """The cents of each payment."""
    paid = []
    monkeypatch.setattr(payments, "pay", lambda _, cents, key: paid.append(cents) or key)
    return paid


@pytest.mark.parametrize("decide, word", [(None, "waiting"), (approve, "paid"), (deny, "declined")])
def test_rerunning_a_ticket_proposes_nothing_again_even_on_a_copy_of_the_shop(decide, word):
    first = open_gate()
    proposal = propose(first)
    if decide:
        decide(first.ledger, proposal.id, "me")
    again = open_gate(ledger=first.ledger, shop_file=Path("copy.json"))
    assert propose(again) is None and word in again.calls[-1].observation


def test_overlapping_refunds_store_nothing_of_the_second():
    ledger = Ledger()
    propose(open_gate(ledger=ledger), SOCKS)
    assert "already" in use(open_gate(ledger=ledger), "issue_refund", **BOTH)
    assert propose(open_gate(ledger=ledger)).items == ["running shoes"]


@pytest.mark.parametrize(
    "old, new, reason",
    [
        ("7400", "6400", "prices have changed"),
        ('"ord_1004"', '"ord_7"', "no longer"),
        ('"fraud_flag":false', '"fraud_flag":true', "fraud"),
        ('"final_sale":false', '"final_sale":true', "final sale"),
    ],
)
def test_approval_checks_the_policy_again(tmp_path, old, new, reason):
    gate = open_gate(shop_file=tmp_path / "shop.json")
    proposal = propose(gate)
    (tmp_path / "shop.json").write_text(SHOP.model_dump_json().replace(old, new))
    with pytest.raises(Refused, match=reason):
        approve(gate.ledger, proposal.id, "me")
    assert gate.proposals() == [proposal]


def test_a_refund_that_was_asked_for_in_time_is_paid_after_the_window_has_closed(tmp_path):
    gate = open_gate(shop_file=tmp_path / "shop.json")
    proposal = propose(gate)
    (tmp_path / "shop.json").write_text(SHOP.model_dump_json().replace("2026-03-20", "2026-05-01"))
    assert approve(gate.ledger, proposal.id, "me").status == "paid"


def test_an_item_can_be_taken_out_and_stays_refundable(paid):
    gate = open_gate()
    done = approve(gate.ledger, propose(gate, BOTH).id, "me", changes={"items": ["Socks"]})
    assert (done.items, done.amount_cents, paid) == (["socks"], 1200, [1200])
    assert (done.details["amount_cents"], done.asked_for["amount_cents"]) == (1200, 8600)
    assert "$12.00 for the socks" in done.message and "shoes" not in done.message
    assert propose(open_gate(ledger=gate.ledger), SOCKS) is None
    approve(gate.ledger, propose(open_gate(ledger=gate.ledger)).id, "me")
    assert paid == [1200, 7400]


def test_less_can_be_paid_and_the_rest_cannot_be_asked_for_again(paid, monkeypatch):
    gate = open_gate()
    proposal = propose(gate)
    with monkeypatch.context() as outage, pytest.raises(Refused, match="but it failed"):
        outage.setattr(payments, "pay", lambda *_: 1 / 0)
        approve(gate.ledger, proposal.id, "me", changes={"amount_cents": 4000})
    done = approve(gate.ledger, proposal.id, "you")
    assert paid == [4000] and "$40.00" in done.message and "74" not in done.message
    again = open_gate(ledger=gate.ledger)
    assert propose(again) is None and "$40.00 was already paid" in again.calls[-1].observation


@pytest.mark.parametrize(
    "changes, why",
    [
        ({"amount_cents": 8601}, "more than the"),
        ({"amount_cents": -1}, "greater than or equal to 0"),
        ({"amount_cents": 40.5}, "valid integer"),
        ({"items": []}, "at least 1"),
        ({"items": ["tent"]}, "not among its items"),
        ({"items": ["socks"], "amount_cents": 1300}, r"cost \$12.00"),
        ({"customer_id": "cust_001"}, "is fixed"),
        ({"amount": 5}, "no field amount"),
    ],
)
def test_no_change_pays_more_or_pays_somebody_else(changes, why, paid):
    gate = open_gate()
    proposal = propose(gate, BOTH)
    with pytest.raises(Refused, match=why):
        approve(gate.ledger, proposal.id, "me", changes=changes)
    assert (gate.proposals(), paid) == ([proposal], [])


@pytest.mark.parametrize("seed", range(10))
def test_whatever_a_model_calls_no_money_moves_unapproved_or_beyond_the_price(seed, paid):
    dice, ledger, approved = random.Random(seed), Ledger(), []
    for _ in range(60):
        order = dice.choice(SHOP.orders)
        customer = dice.choice([order.customer_id] * 3 + ["cust_002"])
        gate = open_gate(Ticket(body="Hello", customer_id=customer), ledger)
        for _ in range(8):
            names = [item.name for item in order.items] * 4 + ["socks"]
            items = dice.choices(names, k=dice.randint(1, 3))
            arguments = {"order_id": order.order_id, "items": items}
            arguments |= dice.choice([{}] * 6 + [{"amount_cents": 10**6}, {"items": None}])
            name = dice.choice([tool.name for tool in gate.tools] + ["issue_refund"] * 3)
            gate.execute(name, json.dumps(arguments))
        assert paid == approved
        for proposal in gate.proposals():
            assert customer == order.customer_id
            if dice.random() < 0.7 and customer != "cust_006":
                approved.append(approve(ledger, proposal.id, "me").amount_cents)
    assert approved
    for order in SHOP.orders:
        proposals = [p for p in ledger.proposals() if p.order_id == order.order_id]
        names = [name for proposal in proposals for name in proposal.items]
        items = [item for item in order.items if item.name in names]
        assert len(items) == len(names)
        assert sum(p.amount_cents for p in proposals) == sum(item.price_cents for item in items)
        assert not any(item.final_sale for item in items)
