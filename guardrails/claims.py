"""The claim check: hold what a reply says about refunds against what the ledger holds.

It reads English with patterns, so it catches the usual wordings and not every possible one.
It protects what the customer is told. The money is protected by the gate.
"""

import re
from collections.abc import Sequence
from decimal import Decimal

from guardrails.gate import Gate
from tools.proposal import Proposal, dollars
from tools.schemas import Eligibility

_GAP = r"(?:\S+ ){0,12}?"
_MONEY = r"(?:refund|reimbursement|money|\$[\d,.]+)"
_JUST = r"(?:(?:now|just|already|successfully|fully|gone ahead and|went ahead and) ){0,3}"
_WE_HAVE = rf"\b(?:i|we)(?:'ve| have)? {_JUST}"
_WAS = rf"(?:(?:has|have|'s) {_JUST}been|was|were|is now|is already) {_JUST}"
_PAID = r"(?:issued|processed|approved|completed?|sent|paid|credited|granted|returned|done)\b"
_ASKED = r"(?:requested|proposed|submitted|initiated|started|arranged|raised|created|put in)\b"
_NUMBER = r"(\d[\d,]{0,14}(?:\.\d\d?)?)"
_AMOUNT = rf"(?:\$ ?{_NUMBER}|\b{_NUMBER} (?:dollars|usd))"

SAYS_PAID = re.compile(
    rf"(?:{_WE_HAVE}|{_WAS})(?:refunded|reimbursed)|{_WE_HAVE}{_PAID} {_GAP}{_MONEY}"
    rf"|{_MONEY} {_GAP}{_WAS}{_PAID}|{_MONEY} {_GAP}(?:is on (?:its|the) way|went through)"
    rf"|(?:your|the) refund {_GAP}is {_PAID}|^refund {_PAID}|^refunded\b"
)
SAYS_PROPOSED = re.compile(
    rf"{_WE_HAVE}{_ASKED} {_GAP}{_MONEY}|{_MONEY} {_GAP}{_WAS}{_ASKED}"
    rf"|{_MONEY} {_GAP}(?:is|are) (?:\w+ )?(?:waiting|pending|awaiting|being processed)"
    rf"|\b(?:i|we)(?:'ll| will|'m| am|'re| are) (?:\w+ )?(?:refund|(?:issu|process)\w* {_GAP}refund)"
    rf"|you(?:'ll| will) (?:be refunded|(?:get|receive) {_GAP}{_MONEY})"
    rf"|(?:your refund|\$[\d,.]+) {_GAP}will be (?:refunded|{_PAID})"
)
SAYS_REFUSED = re.compile(
    rf"(?:cannot|can't|can not|unable to|not able to|won't|will not|couldn't|could not) {_GAP}refund"
    r"|(?:not|n't) (?:eligible|refundable)|ineligible|non-refundable"
    rf"|refund {_GAP}(?:denied|declined|rejected|not possible)"
)
# "Once your refund has been approved" and "no refund was issued" claim nothing.
_HEDGE = re.compile(
    r"\b(?:if|once|when|after|until|unless|whether|no|nothing|not|never)\b(?! \w+,)"
)
_CLAUSE_END = re.compile(r"[.!?;:](?:\s|$)|\n|,? (?:but|however) |, (?:and|so) ")
_REFUND_AMOUNT = re.compile(
    rf"refund(?:ed|ing)?(?: you| of| for| is| amount| total){{0,3}} {_AMOUNT}|{_AMOUNT} refund"
)


def false_claim(
    reply: str, proposed: Sequence[Proposal], earlier: Sequence[Proposal] = ()
) -> str | None:
    """What is wrong with a reply, in words the model can act on, or None.

    `proposed` is what this run stored; `earlier` is what the ledger held for the same items.
    """
    text = re.sub(r"[^\S\n]+", " ", reply.lower().replace("’", "'").replace("*", ""))
    clauses = [clause.strip() for clause in _CLAUSE_END.split(text)]
    known = [*proposed, *earlier]
    standing = [proposal for proposal in known if proposal.status != "denied"]
    truth = " ".join(str(p) for p in standing if p.status == "pending") or "No refund was made."
    paid = [clause for clause in clauses if _asserts(SAYS_PAID, clause)]
    announced = paid + [clause for clause in clauses if _asserts(SAYS_PROPOSED, clause)]

    if announced and not standing:
        return "The reply announces a refund, but no tool call made one."
    if paid and not any(proposal.status == "paid" for proposal in known):
        return f"The reply says the refund is done, but nothing has been paid yet. {truth}"
    total = sum(proposal.amount_cents for proposal in proposed)
    right = {total, *(proposal.amount_cents for proposal in known)}
    if standing and (wrong := _cents(_REFUND_AMOUNT, text) - right):
        return f"The reply gives the wrong amount, {dollars(min(wrong))}. {truth}"
    items = [item.lower() for proposal in proposed for item in proposal.items]
    for clause in filter(SAYS_REFUSED.search, clauses if proposed else []):
        # Refusing one item while proposing another is fine.
        if not announced or any(re.search(rf"\b{re.escape(i)}\b", clause) for i in items):
            return f"The reply refuses a refund that was requested. {truth}"
    stated = _cents(re.compile(_AMOUNT), text)
    if total not in stated and any(p.amount_cents not in stated for p in proposed):
        return f"The reply must state the refund's amount. {truth}"
    return None


def check_reply(reply: str, gate: Gate) -> str | None:
    """`false_claim`, with the facts of this run."""
    checks = [call.result for call in gate.calls if isinstance(call.result, Eligibility)]
    earlier = [v.earlier for check in checks for v in check.verdicts if v.earlier]
    return false_claim(reply, gate.proposals(), earlier)


def _asserts(claim: re.Pattern[str], clause: str) -> bool:
    found = claim.search(clause)
    return found is not None and not _HEDGE.search(clause[: found.end()])


def _cents(amounts: re.Pattern[str], text: str) -> set[int]:
    numbers = ("".join(groups) for groups in amounts.findall(text))
    return {int(Decimal(number.replace(",", "")) * 100) for number in numbers}
