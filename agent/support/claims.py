"""The shop's claim check: a reply must agree with the ledger and with what the tools found.

It reads English with the patterns in `wording.py`, so it catches the usual wordings and not all.
It protects what the customer is told. The money is protected by the gate.
"""

import re
from collections.abc import Sequence

from agent.support import wording
from agent.support._orders import orders_seen, supported
from agent.support.wording import amounts, clauses, read_claims
from guardrails import facts
from guardrails.gate import Gate
from tools.proposal import StoredAction
from tools.refund import Proposal, dollars, refunds
from tools.shop import Order, Shop
from tools.shop.account import OrderNow
from tools.shop.schemas import Eligibility


def check_shop_reply(shop: Shop, reply: str, gate: Gate) -> str | None:
    """What is wrong with a reply, in words that the model can act on, or None."""
    if "A person has to." in reply and not gate.as_released:  # what an empty search tells the model
        return "The reply says that a person has to answer, but none has been asked to."
    return _about_refunds(shop, reply, gate) or _about_orders(shop, reply, gate)


def _about_orders(shop: Shop, reply: str, gate: Gate) -> str | None:
    orders = shop.orders_of(gate.ticket.customer_id)
    for clause in clauses(reply):
        claimed = wording.order_claims(clause)
        if not claimed or any(clause in clauses(call.observation) for call in gate.calls):
            continue
        named = [order for order in orders if _names(clause, order)]
        if not named and not re.search(wording.ABOUT_AN_ORDER, clause):
            continue
        true = supported(clause, named, orders, gate)
        for claim in claimed:
            if claim not in true:
                return f"The reply says that something {claim}, but no tool said so."
    return None


def _names(clause: str, order: Order) -> bool:
    return any(name.lower() in clause for name in [order.order_id, *(i.name for i in order.items)])


def _about_refunds(shop: Shop, reply: str, gate: Gate) -> str | None:
    """In a conversation a reply may be true of this turn alone: 'You are welcome' names no sum."""
    customer = shop.customer(gate.ticket.customer_id)
    checked = any(isinstance(call.result, Eligibility) for call in gate.calls[gate.earlier_calls :])
    held = [
        gate.ledger.proposal_for(customer.customer_id, seen.order.order_id, item.name)
        for seen in orders_seen(gate)
        if customer and not checked and isinstance(seen, OrderNow) and seen.requests
        for item in seen.order.items
    ]
    results = (call.result for call in gate.calls[gate.earlier_calls :])
    new = refunds(result for result in results if isinstance(result, StoredAction))
    earlier = refunds(filter(None, held))
    all_along = refunds(gate.proposals())
    if not gate.as_released:
        before = [p for p in all_along if p.id not in {proposal.id for proposal in new}]
        if any(p.status == "withdrawn" for p in before) and not new and "withdr" in reply.lower():
            return None  # its words for a refund would all read as a promise
        return check_refunds(reply, gate, new, [*earlier, *before])
    problem = check_refunds(reply, gate, new, earlier)
    if problem and len(all_along) > len(new):
        return check_refunds(reply, gate, all_along, earlier)
    return problem


def check_refunds(
    reply: str, gate: Gate, proposed: Sequence[Proposal], earlier: Sequence[Proposal] = ()
) -> str | None:
    checks = [call.result for call in gate.calls if isinstance(call.result, Eligibility)]
    # Asked of the ledger now: another ticket may have got there between the check and the refund.
    held = (
        verdict.earlier or gate.ledger.proposal_for(check.customer_id, check.order_id, verdict.item)
        for check in checks
        for verdict in check.verdicts
        if not any(p.order_id == check.order_id and verdict.item in p.items for p in proposed)
    )
    own = gate.proposal_ids if gate.as_released else [proposal.id for proposal in proposed]
    before = {p.id: p for p in [*earlier, *refunds(filter(None, held))] if p.id not in own}
    ours = {item for proposal in proposed for item in proposal.items}
    for other in sorted({verdict.item for check in checks for verdict in check.verdicts} - ours):
        if any(item in other for item in ours):  # refusing a lamp shade is not refusing a lamp
            reply = re.sub(re.escape(other), "other item", reply, flags=re.I)
    return false_claim(reply, proposed, list(before.values()))


def false_claim(
    reply: str, proposed: Sequence[Proposal], earlier: Sequence[Proposal] = ()
) -> str | None:
    """What is wrong with a reply, in words the model can act on, or None.

    `proposed` is what this run stored; `earlier` is what the ledger held for the same items.
    """
    claims = read_claims(reply)
    announced = [claim for claim in claims if claim.kind in ("paid", "waiting", "promised")]
    known = [*proposed, *earlier]
    pending = [proposal for proposal in known if proposal.status == "pending"]
    paid = [proposal for proposal in known if proposal.status == "paid"]
    truth = " ".join(map(str, pending)) or "No refund is waiting for approval."

    # The classic bug: words, and no call.
    if announced and not (pending or paid):
        return "The reply announces a refund, but no tool call made one."

    for claim in claims if pending or paid else []:
        if claim.kind != "refused" and claim.cents and not claim.cents & _sums(known, proposed):
            return f"The reply gives the wrong amount, {dollars(min(claim.cents))}. {truth}"
        if claim.kind == "paid" and not (claim.cents & _sums(paid) if claim.cents else paid):
            return f"The reply says the refund is done, but nothing has been paid yet. {truth}"
        if claim.kind == "waiting" and not (pending or proposed):
            return "The reply says a refund is waiting, but it was already paid."

    items = [re.escape(item.lower()) for proposal in proposed for item in proposal.items]
    for claim in claims if proposed else []:
        # Refusing one item while proposing another is fine.
        names_ours = re.search(rf"(?<!\w)(?:{'|'.join(items)})(?!\w)", claim.words)
        if claim.kind == "refused" and (names_ours or all(c.kind == "refused" for c in claims)):
            return f"The reply refuses a refund that was requested. {truth}"

    # In English, "the shoes cost $74" does not state the refund. Other languages go by the number.
    if not re.search(r"\b(?:the|your?|are|thanks?|cost|order|refund\w*)\b", reply, re.I):
        stated = {int(number * 100) for number in facts.possible_amounts(reply)}
    else:
        stated = amounts(reply) if re.search("refund|reimburs|approv|back", reply, re.I) else set()
    each = {proposal.amount_cents for proposal in proposed}
    if not each <= stated and sum(p.amount_cents for p in proposed) not in stated:
        return f"The reply must state the refund's amount. {truth}"
    return None


def _sums(*groups: Sequence[Proposal]) -> set[int]:
    """The amounts that a true reply may give: each proposal's, or a group's total."""
    prices = [[proposal.amount_cents for proposal in group] for group in groups if group]
    return {cents for group in prices for cents in (*group, sum(group))}
