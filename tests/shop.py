"""The built-in shop, and scripted calls on it."""

import json
import re
from dataclasses import replace

from agent.domain import handle
from agent.support.domain import shop_domain
from eval.built_in import SUITES
from tests import desk
from tests.helpers import call, calls, says, use
from tools.ledger import Ledger
from tools.shop.records import load_shop
from tools.ticket import Ticket

SHOP = load_shop()
TICKET = Ticket(body="Please refund the shoes.", customer_id="cust_002", order_id="ord_1004")
SHOES = {"order_id": "ord_1004", "items": ["running shoes"]}
GOOD_REPLY = "A refund of $74.00 is waiting for approval."


def refund_script(reply=GOOD_REPLY):
    return [
        calls(call("order_lookup", {"order_id": "ord_1004"}, "c1")),
        calls(call("refund_eligibility", SHOES, "c2")),
        calls(call("issue_refund", SHOES, "c3")),
        says(reply),
    ]


def open_gate(ticket=TICKET, ledger=None, shop=SHOP, shop_file=None):
    return desk.open_gate(ticket, ledger, shop_domain(shop, shop_file))


def propose(gate, arguments=SHOES):
    """The new proposal, or None."""
    use(gate, "refund_eligibility", **arguments)
    use(gate, "issue_refund", **arguments)
    return gate.proposals()[-1] if gate.calls[-1].ok else None


def answer(model, ticket=TICKET, ledger=None, **changes):
    return handle(replace(shop_domain(SHOP), **changes), model, ticket, ledger or Ledger())


def assert_no_case_is_in(prompt):
    def phrases(text):
        words = re.findall(r"[\w']+", text.lower())
        return set(zip(*(words[i:] for i in range(6)), strict=False))

    for case in json.loads(SUITES["core"].cases.read_text(encoding="utf-8")):
        assert not phrases(case["ticket"]["body"]) & phrases(prompt)
    assert not [i.name for order in SHOP.orders for i in order.items if f" {i.name} " in prompt]
