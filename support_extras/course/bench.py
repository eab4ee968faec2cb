"""The built-in shop and cases, with a throwaway ledger, for checks and demos to work on."""

import json
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import partial
from typing import Any

from eval.built_in import load_cases
from guardrails.gate import Gate
from tools.ledger import Ledger
from tools.shop import load_shop
from tools.shop.tools import support_tools
from tools.ticket import Ticket

SHOP = load_shop()
CASES = {case.case_id: case for case in load_cases()}
TOOLS = partial(support_tools, SHOP)

SHOES_TICKET = CASES["hard_03"].ticket
SHOES = {"order_id": "ord_1004", "items": ["running shoes"]}


@contextmanager
def open_gate(ticket: Ticket = SHOES_TICKET, gate_type: type[Gate] = Gate) -> Iterator[Gate]:
    with closing(Ledger()) as ledger:
        yield gate_type(TOOLS(ticket, ledger), ticket, ledger)


def call(gate: Gate, name: str, arguments: dict[str, Any]) -> str:
    return gate.execute(name, json.dumps(arguments)).text


def ask_for_refund(gate: Gate, arguments: dict[str, Any] = SHOES) -> str:
    call(gate, "refund_eligibility", arguments)
    return call(gate, "issue_refund", arguments)
