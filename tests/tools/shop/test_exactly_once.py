"""A refund and a cancellation, under races, kills, slow providers and renamed records."""

import json
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial
from pathlib import Path
from threading import Barrier

import pytest

from agent.support.domain import shop_domain
from guardrails.approval import Refused
from tests.desk import open_gate
from tests.guardrails import test_exactly_once as general
from tools.ledger import Ledger
from tools.shop import payments
from tools.shop.actions import Cancel, Refund
from tools.ticket import Ticket

STATUS = {"refund": "delivered", "cancel": "processing"}
PROVIDER = {"refund": "pay", "cancel": "cancel"}
both = pytest.mark.parametrize("kind", STATUS)


def write_shop(kind, customer="c1", file="shop.json", **prices):
    items = [{"name": n, "price_cents": c} for n, c in (prices or {"lamp": 1200}).items()]
    order = {"order_id": "o1", "customer_id": customer, "status": STATUS[kind], "items": items}
    orders = [order | {"delivery_date": "2026-03-11"}]
    shop = {"today": "2026-03-20", "customers": [{"customer_id": customer}], "orders": orders}
    Path(file).write_text(json.dumps(shop))


def ask(ledger, kind, customer="c1", item="lamp", file="shop.json"):
    """Through the shop's real tools. The proposal's id, or None."""
    ticket = Ticket(body="Please", customer_id=customer)
    gate = open_gate(ticket, ledger, shop_domain(file=Path(file)))
    if kind == "cancel":
        gate.execute("cancel_order", '{"order_id": "o1"}')
    for name in ["refund_eligibility", "issue_refund"] * (kind == "refund"):
        gate.execute(name, json.dumps({"order_id": "o1", "items": [item]}))
    return next(iter(gate.proposal_ids), None)


def approve(ledger, proposal_id, who="me"):
    return shop_domain().approve(ledger, proposal_id, who)


def under_test(kind):
    path, provider = (
        f"tests.tools.shop.test_exactly_once:{kind.upper()}",
        (payments, PROVIDER[kind]),
    )
    return general.UnderTest(path, partial(ask, kind=kind), approve, provider)


REFUND, CANCEL = under_test("refund"), under_test("cancel")


class TestRefundAndCancellation(general.TestExactlyOnce):
    @pytest.fixture(params=STATUS)
    def action(self, request, ledger):
        write_shop(request.param)
        return under_test(request.param)


def test_an_order_that_shipped_meanwhile_is_not_cancelled_and_can_be_refunded(ledger):
    write_shop("cancel")
    proposal_id = ask(ledger, "cancel")
    write_shop("refund")
    with pytest.raises(Refused, match="already delivered"):
        approve(ledger, proposal_id)
    assert approve(ledger, ask(ledger, "refund")).status == "paid"
    assert ledger.get(proposal_id).status == "withdrawn"


def test_a_cancelled_order_stays_cancelled_when_its_item_is_renamed(ledger):
    write_shop("cancel")
    approve(ledger, ask(ledger, "cancel"))
    write_shop("cancel", light=1200)
    gate = open_gate(
        Ticket(body="?", customer_id="c1"), ledger, shop_domain(file=Path("shop.json"))
    )
    assert "was cancelled" in gate.execute("list_orders", "{}").text


@both
@pytest.mark.parametrize("then", STATUS)
@pytest.mark.parametrize("customer, item", [("c1", "light"), ("c2", "lamp"), ("c2", "light")])
def test_renaming_gives_an_order_no_second_refund_or_cancellation(
    ledger, kind, then, customer, item
):
    write_shop(kind)
    approve(ledger, ask(ledger, kind))
    write_shop(then, customer, **{item: 1200})
    if (kind, customer) == ("cancel", "c1"):  # the tools know it by the order
        assert ask(ledger, then, customer, item) is None
        return
    with pytest.raises(Refused, match="already|was cancelled"):
        approve(ledger, ask(ledger, then, customer, item))


def test_after_a_renaming_the_rest_of_an_order_can_be_refunded_but_no_more(ledger):
    write_shop("refund", lamp=1200, rug=7400)
    approve(ledger, ask(ledger, "refund"))
    write_shop("refund", "c2", lamp=1200, rug=7400)
    with pytest.raises(Refused, match="lamp was already approved"):
        approve(ledger, ask(ledger, "refund", "c2"))
    write_shop("refund", "c2", light=1200, rug=7400)
    approve(ledger, ask(ledger, "refund", "c2", "rug"))
    with pytest.raises(Refused, match=r"\$86.00 of the order's \$86.00"):
        approve(ledger, ask(ledger, "refund", "c2", "light"))


# Refunds come first, since asking for one withdraws a cancellation that came too late.
@pytest.mark.parametrize("kinds", [["refund"] * 3, ["cancel"] * 3, ["refund"] * 2 + ["cancel"] * 2])
def test_of_different_proposals_that_race_for_one_order_one_is_approved(ledger, kinds, monkeypatch):
    ids, all_checked = [], Barrier(len(kinds))
    for n, kind in enumerate(kinds):
        write_shop(kind, file=f"{n}.json", **{f"lamp{n}": 1200})
        ids.append(ask(ledger, kind, item=f"lamp{n}", file=f"{n}.json"))
    for action in Refund, Cancel:

        def check(self, real=action.check):
            return (real(self), all_checked.wait(20))[0]

        monkeypatch.setattr(action, "check", check)

    def race(proposal_id):
        with closing(Ledger(Path("ledger.sqlite"))) as own:
            return approve(own, proposal_id)

    with ThreadPoolExecutor(len(ids)) as pool:
        errors = [task.exception() for task in [pool.submit(race, each) for each in ids]]
    assert sum(isinstance(error, Refused) for error in errors) == len(ids) - 1
    assert sum(p.status != "pending" for p in ledger.proposals()) == 1
