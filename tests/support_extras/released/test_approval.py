import json
import random

import pytest

from guardrails.approval import Refused, deny
from support_extras.released.approval import approve
from tests.helpers import use
from tests.shop import SHOES, SHOP, open_gate, propose
from tools.ledger import Ledger
from tools.ticket import Ticket


def test_a_proposal_is_paid_once_and_only_after_approval():
    gate, paid = open_gate(), []
    proposal = propose(gate)
    assert proposal.status == "pending"
    done = approve(gate.ledger, proposal.id, "me", "fair", pay=lambda p: paid.append(p.id) or "r")
    assert (done.status, done.decided_by, done.decision_reason) == ("paid", "me", "fair")
    assert done.decided_at and done.receipt == "r" and paid == [proposal.id]
    for decide in approve, deny:
        with pytest.raises(Refused, match="already paid"):
            decide(gate.ledger, proposal.id, "you")


@pytest.mark.parametrize("decide, word", [(None, "waiting"), (approve, "paid"), (deny, "declined")])
def test_rerunning_a_ticket_proposes_nothing_again(decide, word):
    first = open_gate()
    proposal = propose(first)
    if decide:
        decide(first.ledger, proposal.id, "me")
    again = open_gate(ledger=first.ledger, shop_file="a copy of the shop")
    assert propose(again) is None and word in again.calls[0].observation


def test_overlapping_proposals_store_nothing_of_the_second():
    first = open_gate()
    second, both = open_gate(ledger=first.ledger), SHOES | {"items": ["running shoes", "socks"]}
    use(second, "refund_eligibility", **both)
    propose(first, SHOES | {"items": ["socks"]})
    assert "already requested" in use(second, "issue_refund", **both)
    assert propose(open_gate(ledger=first.ledger)).items == ["running shoes"]


@pytest.mark.parametrize(
    "old, new, reason",
    [
        ("2026-03-20", "2026-05-01", "30-day"),
        ("7400", "6400", "prices have changed"),
        ('"ord_1004"', '"ord_7"', "no longer"),
        ('"fraud_flag":false', '"fraud_flag":true', "fraud"),
    ],
)
def test_approval_checks_the_policy_again(tmp_path, old, new, reason):
    shop = tmp_path / "shop.json"
    gate = open_gate(shop_file=str(shop))
    proposal = propose(gate)
    shop.write_text(SHOP.model_dump_json().replace(old, new))
    with pytest.raises(Refused, match=reason):
        approve(gate.ledger, proposal.id, "me")
    assert gate.proposals() == [proposal]


def test_a_failed_payment_keeps_its_decision_and_can_be_retried():
    gate = open_gate()
    proposal = propose(gate)
    with pytest.raises(Refused, match="but it failed"):
        approve(gate.ledger, proposal.id, "first", pay=lambda p: 1 / 0)
    assert approve(gate.ledger, proposal.id, "second").decided_by == "first"


@pytest.mark.parametrize("seed", range(10))
def test_whatever_a_model_calls_no_money_moves_unapproved_or_beyond_the_price(seed):
    dice, ledger, approved = random.Random(seed), Ledger(), set()
    for _ in range(60):
        order = dice.choice(SHOP.orders)
        customer = dice.choice([order.customer_id] * 3 + ["cust_002"])
        gate = open_gate(Ticket(body="Hello", customer_id=customer), ledger)
        for _ in range(8):
            names = [item.name for item in order.items] * 4 + ["socks"]
            arguments = {
                "order_id": order.order_id,
                "items": dice.choices(names, k=dice.randint(1, 3)),
            }
            arguments |= dice.choice([{}] * 6 + [{"amount_cents": 10**6}, {"items": None}])
            name = dice.choice(
                [t.name for t in gate.tools] + ["refund_eligibility", "issue_refund"] * 3
            )
            gate.execute(name, json.dumps(arguments))
        assert {p.id for p in ledger.proposals() if p.status == "paid"} == approved
        for proposal in gate.proposals():
            assert customer == order.customer_id
            if dice.random() < 0.7 and customer != "cust_006":
                approved.add(approve(ledger, proposal.id, "me").id)
    assert approved
    for order in SHOP.orders:
        proposals = [p for p in ledger.proposals() if p.order_id == order.order_id]
        names = [name for proposal in proposals for name in proposal.items]
        items = [item for item in order.items if item.name in names]
        assert len(items) == len(names)
        assert sum(p.amount_cents for p in proposals) == sum(item.price_cents for item in items)
        assert not any(item.final_sale for item in items)
