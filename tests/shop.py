"""The built-in shop, and the agent of release 0.1 on it."""

import re

from agent.run import finish
from eval.built_in import load_cases
from guardrails.gate import Gate
from support_extras.released.agent import SupportAgent
from tests.helpers import call, calls, says, use
from tools.ledger import Ledger
from tools.shop import load_shop
from tools.shop.tools import support_tools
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


def open_gate(ticket=TICKET, ledger=None, shop=SHOP, shop_file=""):
    ledger = ledger or Ledger()
    return Gate(support_tools(shop, ticket, ledger), ticket, ledger, shop_file)


def propose(gate, arguments=SHOES):
    use(gate, "refund_eligibility", **arguments)
    use(gate, "issue_refund", **arguments)
    return gate.proposals()[-1] if gate.proposal_ids else None


def answer(model, ticket=TICKET, ledger=None, **options):
    gate = open_gate(ticket, ledger)
    return finish(gate, SupportAgent(model, SHOP, **options)(ticket, gate))


def assert_no_case_is_in(prompt):
    def phrases(text):
        words = re.findall(r"[\w']+", text.lower())
        return set(zip(*(words[i:] for i in range(6)), strict=False))

    names = [tool.name for tool in open_gate().tools]
    assert not any(phrases(case.ticket.body) & phrases(prompt) for case in load_cases(None, names))
    assert not [i.name for order in SHOP.orders for i in order.items if f" {i.name} " in prompt]
