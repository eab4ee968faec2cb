"""Decision state: what a run knows, what it has done, and which calls make sense now.

A large model works this out from the messages. A small one does much better if it cannot even
write a call that makes no sense, such as a refund of an item that the order does not hold.
This only narrows the choice and never reads what the customer wants: that is the model's job.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from agent.model import Json
from guardrails.gate import Call, Gate
from tools.refund import Proposal
from tools.shop import Shop, order_numbers
from tools.shop.schemas import ArticlesFound, Eligibility, OrderFound
from tools.ticket import Ticket

MAX_SENTENCES = 40  # the grammar grows with the square of their number


@dataclass
class DecisionState:
    facts: list[str]
    done: list[str]
    allowed: Json  # tool name -> the schema of its sensible arguments; "reply" if it may reply


def decision_state(shop: Shop, ticket: Ticket, gate: Gate, since: int = 0) -> DecisionState:
    """`since` is how many calls came before the customer's latest message."""
    calls = gate.calls[since:]
    done = [call.name for call in calls]
    results = [call.result for call in gate.calls]
    orders = {r.order.order_id: r.order for r in results if isinstance(r, OrderFound)}
    checked = {c.result.order_id: c.result for c in calls if isinstance(c.result, Eligibility)}
    proposed = {c.result.order_id for c in calls if isinstance(c.result, Proposal)}

    # Every tool starts out allowed, so one that you add needs no change here.
    allowed = {tool.name: tool.schema()["function"]["parameters"] for tool in gate.tools}
    allowed["reply"] = _sayable(calls)

    def narrow(name: str, choices: Sequence[Json]) -> None:
        if choices and name in allowed:
            allowed[name] = {"anyOf": choices}
        else:
            allowed.pop(name, None)

    own = [order.order_id for order in shop.orders_named(ticket)]
    numbers = own or order_numbers(ticket)[:10] or list(orders)
    tried = " ".join(call.arguments for call in calls if call.name == "order_lookup")
    unread = [n for n in numbers if f'"{n}"' not in tried]
    narrow("order_lookup", [_arguments(number) for number in unread])
    unchecked = [order for order in orders.values() if order.order_id not in checked]
    narrow(
        "refund_eligibility",
        [_arguments(order.order_id, [item.name for item in order.items]) for order in unchecked],
    )
    cleared = {
        order_id: [verdict.item for verdict in check.verdicts if verdict.eligible]
        for order_id, check in checked.items()
        if order_id not in proposed
    }
    narrow("issue_refund", [_arguments(order, items) for order, items in cleared.items() if items])
    if "kb_search" in done or checked:
        narrow("kb_search", [])
    if not calls and unread and (own or ticket.order_id):  # read the order before saying anything
        narrow("kb_search", [])
        narrow("reply", [])
    if calls and calls[-1].result == ArticlesFound(articles=[]):  # a reply would be made up
        narrow("reply", [])
    facts = [call.observation for call in gate.calls]
    return DecisionState(facts, done, allowed)


def _sayable(calls: Sequence[Call]) -> Json:
    """The sentences that the tools gave. A reply made of those cannot hold a made-up fact."""
    proposed = {i for c in calls if isinstance(c.result, Proposal) for i in c.result.items}
    verdicts = [v for c in calls if isinstance(c.result, Eligibility) for v in c.result.verdicts]
    if proposed and (refused := [str(v) for v in verdicts if not v.eligible]):
        # As one piece, or the model tells the good news and leaves out the bad.
        refunds = [c.observation for c in calls if isinstance(c.result, Proposal)]
        return {"sentences": [" ".join(refused + refunds)]}
    texts: list[str] = []
    for call in calls:
        if isinstance(call.result, ArticlesFound):
            texts += [article.body for article in call.result.articles]
        elif isinstance(call.result, Eligibility):
            texts += [str(v) for v in call.result.verdicts if v.item not in proposed]
        elif not (verdicts and isinstance(call.result, OrderFound)):
            texts.append(call.observation)
    sentences = [s for text in texts for s in re.split(r"(?<=[.!?])\s+(?=[A-Z])", text)]
    return {"sentences": sentences[:MAX_SENTENCES]} if sentences else {}


def _arguments(order_id: str, items: Sequence[str] = ()) -> Json:
    fields: Json = {"order_id": {"enum": [order_id]}}
    if items:
        some = {"type": "array", "minItems": 1, "maxItems": len(items)}
        fields["items"] = some | {"items": {"enum": list(items)}}
    return {"type": "object", "properties": fields, "required": list(fields)}
