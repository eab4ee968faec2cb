"""What the tools have found out about the customer's orders, and which claims that supports."""

import re
from collections.abc import Iterator, Sequence

from agent.support.wording import STATES_A_RULE
from guardrails.gate import Gate
from tools.shop import Order
from tools.shop.account import OrderNow, Orders
from tools.shop.schemas import ArticlesFound, Eligibility, OrderFound, status_of


def orders_seen(gate: Gate, theirs: Sequence[Order] = ()) -> Iterator[OrderFound]:
    for call in gate.calls:
        if isinstance(call.result, Orders):
            yield from call.result.orders
        elif isinstance(call.result, OrderFound):
            yield call.result
        elif call.result is None and call.ok:  # from a history that the ledger never saw
            told = call.observation
            yield from (
                OrderFound(order=o) for o in theirs if o.order_id in told and status_of(o) in told
            )


def supported(clause: str, named: list[Order], theirs: list[Order], gate: Gate) -> set[str]:
    """Which claims may be made of the orders that a clause names. If it names none, of any."""

    def meant(order_id: str) -> bool:
        return not named or any(order.order_id == order_id for order in named)

    results = [call.result for call in gate.calls]
    seen = [found for found in orders_seen(gate, theirs) if meant(found.order.order_id)]
    statuses = {found.order.status for found in seen}
    checks = [r for r in results if isinstance(r, Eligibility) and meant(r.order_id)]
    verdicts = [verdict for check in checks for verdict in check.verdicts]
    if items := [i.name for order in named for i in order.items if i.name.lower() in clause]:
        verdicts = [verdict for verdict in verdicts if verdict.item in items]

    refused = {call.name for call in gate.calls if not call.ok}
    reasons = " ".join(
        call.observation
        for call in gate.calls
        if not call.ok or isinstance(call.result, Eligibility)
    )
    read_articles = any(isinstance(r, ArticlesFound) and r.articles for r in results)
    explains_policy = read_articles and re.search(STATES_A_RULE, clause)
    requests = [text for found in seen if isinstance(found, OrderNow) for text in found.requests]
    cancels = [p for p in gate.proposals() if p.action == "cancel" and meant(p.details["order_id"])]
    cancelling = any("to cancel" in text for text in requests) or any(
        gate.as_released or p.status in ("pending", "done") for p in cancels
    )

    grounds = {
        "can be refunded": explains_policy or any(verdict.eligible for verdict in verdicts),
        "cannot be refunded": explains_policy
        or any(not verdict.eligible for verdict in verdicts)
        or (seen and "delivered" not in statuses)
        or (refused and not seen),
        "can be cancelled": explains_policy or cancelling or "processing" in statuses,
        "cannot be cancelled": explains_policy
        or "cancel_order" in refused
        or statuses - {"processing"},
        "was cancelled": "cancelled" in statuses
        or "cancelled" in reasons
        or any(
            p.status == "done" or (p.status == "withdrawn" and "request" in clause) for p in cancels
        ),
        "will be cancelled": cancelling or "already requested" in reasons,
        "has shipped": statuses & {"shipped", "delivered"} or "already shipped" in reasons,
        "is on its way": gate.as_released or statuses & {"shipped", "processing"},
        "was delivered": "delivered" in statuses
        or any(verdict.eligible or "days ago" in verdict.reason for verdict in verdicts)
        or "already delivered" in reasons,
    }
    return {claim for claim, found in grounds.items() if found}
