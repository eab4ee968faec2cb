"""The guard: tickets that go straight to a person, before the model sees them.

It matches wording, not meaning. What it misses is left to the model's `escalate_to_human`.
"""

import re

from tools.shop import Shop
from tools.ticket import Ticket


def _any_of(*phrases: str) -> re.Pattern[str]:
    """Whole words only, or 'sue' is found in 'issue'. ' ... ' skips a few words of a sentence.

    Every repeat has an upper bound, which keeps a search linear in the length of the text.
    """
    pattern = "|".join(phrases).replace(" ... ", r"\b[^.!?]{1,60}?\b")
    return re.compile(rf"\b(?:{pattern})\b", re.IGNORECASE)


_LAWYER = "(lawyer|attou?rney|solicitor|barrister)s?"
_CHARGE = "(charge|payment|transaction|purchase|debit|withdrawal)s?"
_DID_NOT = "(did ?n'?t|did not|do ?n'?t|do not|never|have ?n'?t|have not|can'?t|cannot)"
_MINE = "(card|account|identity|wallet|password|paypal|details|info|information|data)s?"
_CONTACTED = "(ask|call|contact|e-?mail|messag|phon|report|request|complain|disput|chas)(ed|ing)"
_MESSAGE = "(e-?mail|message|request|attempt|ticket|complaint|call|letter|reminder|follow.?up)s?"
_MANY = "(several|multiple|many|numerous|repeated|countless|three|four|five|six|[3-9])"
_NTH = "(second|third|fourth|fifth|sixth|umpteenth|2nd|3rd|[4-9]th)"

PATTERNS = {
    "legal_threat": _any_of(
        rf"(my|our|an?|the|your|to|with|from|contacting|calling) (\w{{1,12}} )?{_LAWYER}",
        rf"{_LAWYER} (up|will|is|are|has|have|involved|general)",
        r"(will|'ll|shall|gonna|can|could|may|might|would|should|i|we) (just )?sue(?!')",
        "(going|want|intend|plan|planning|ready|prepared|seeking|forced|have|right|but) to sue",
        "sue (you|u|your|them|this|the company|for damages)|suing|sueing|sued",
        "legal (actions?|advice|counsel|proceedings|steps|remedies|recourse|representation|team)",
        "law ?suits?|litigation|litigate|class.action|civil (suit|action)|file suit|arbitration",
        "small.claims|court (action|case|claim|proceedings)|(to|in) court(?! shoes)",
        "(statutory|punitive) damages|cease and desist|letter before action|press charges",
        "trading standards|ombudsman|better business bureau|bbb|ftc|consumer protection",
    ),
    "fraud": _any_of(
        "fraud|fraudulent(ly)?|fraudsters?|defrauded|scammed|phish(ed|ing)|(identity|id) theft",
        rf"(unauthori[sz]ed|unrecogni[sz]ed|unfamiliar|suspicious|unknown|strange)"
        rf" (\w{{1,12}} ){{0,2}}({_CHARGE}|orders?|activity|access|log.?ins?|spending|accounts?)",
        f"({_CHARGE}|orders?) ... {_DID_NOT} (recogni[sz]e|authori[sz]e)",
        f"{_DID_NOT} (recogni[sz]e|authori[sz]ed?) ... ({_CHARGE}|orders?)",
        rf"({_CHARGE}|orders?) ... i (\w{{1,12}} )?{_DID_NOT}"
        r" (make|made|place|placed)(?! (it|an?|the|any|sure)\b)",
        rf"i {_DID_NOT} (make|made|placed?) (this|that|these|those) ({_CHARGE}|orders?)",
        f"{_CHARGE} ... (not|isn'?t|aren'?t|wasn'?t|weren'?t) (mine|me|(made )?by me)",
        f"{_MINE} ... (stolen|hacked|compromised|cloned|hijacked|taken over)",
        f"(stole|stolen|nicked|hacked|compromised) ... {_MINE}",
        "(someone|somebody|stranger|thief) ... (us(ed|ing)|access(ed|ing)?|charg(ed|ing)"
        f"|(got|logged|broke) into|has my|took) ... {_MINE}",
        "(used?|using|charged|ordered|bought) ... without my (permission|consent|knowledge)",
    ),
    "repeat_ticket": _any_of(
        f"{_NTH} ({_MESSAGE}|time ... ({_CONTACTED}|writing|written|reach(ed|ing) out))",
        f"({_CONTACTED}|wrote|written|reached out|told you) ... ({_MANY} times|repeatedly)",
        "(asked|called|contacted|e-?mailed|messaged|phoned|wrote|written|told)"
        "( to)?( you| support)?( about this)? (twice|two times|before|already)",
        rf"{_MANY} (phone |prior |previous |written |unanswered )?{_MESSAGE}(?<=s)",
        f"(already|previously) ({_CONTACTED}|wrote|written|reached out|(opened|raised) a ticket)",
        f"my (previous|earlier|last|first|other) {_MESSAGE}",
        f"({_CONTACTED}|wrote|sent) ... (no|without( a| any)?) (response|reply|answer)",
        rf"(still|yet to|never|not|haven'?t) (\w{{1,12}} ){{0,3}}(response|reply|heard back)",
        "(nobody|no.?one) ... (replied|responded|answered|(got|gotten) back)",
        "how many (more )?times (do|must|will) i|(writing|asking|contacting you) (yet )?again",
    ),
}

# Wording that holds a trigger and means no harm. It is blanked before the search.
_HARMLESS = _any_of(
    "(not|never|won'?t) (going to |gonna )?sue",
    f"(i'?m|am|she'?s|he'?s|is|as) an? {_LAWYER}|(gift|present) for (my|our|an?) {_LAWYER}",
    "fraud (protection|prevention|analyst|investigator)",
)


def check_text(text: str) -> str | None:
    """Why these words need a person: the pattern's name and what it matched."""
    # A phrase may wrap across lines, and phones type curly apostrophes.
    text = _HARMLESS.sub(".", re.sub("[‘’ʼ`´]", "'", " ".join(text.split())))
    for name, pattern in PATTERNS.items():
        if match := pattern.search(text):
            return f'{name}: "{match[0]}"'
    return None


def check_records(ticket: Ticket, shop: Shop) -> str | None:
    """Why the shop's records call for a person, however calm the ticket is."""
    customer = shop.customer(ticket.customer_id)
    if customer is None:
        return None
    if customer.fraud_flag:
        return f"fraud_flag: customer {customer.customer_id} is flagged for fraud"
    for other in shop.open_tickets:
        if other.ticket_id == ticket.ticket_id or shop.customer(other.customer_id) is not customer:
            continue
        order = shop.order(other.customer_id, other.order_id) if other.order_id else None
        if order and order in shop.orders_named(ticket):
            return f"repeat_ticket: ticket {other.ticket_id} is still open on {order.order_id}"
    return None


def guard(ticket: Ticket, shop: Shop) -> str | None:
    """The reason to hand this ticket to a person at once, or None to let the agent try."""
    return check_text(ticket.text) or check_records(ticket, shop)
