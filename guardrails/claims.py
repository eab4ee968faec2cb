"""The claim check: a reply may say only what a tool, the ticket or the prompt said first.

`deeds.py` holds what it says has happened against the ledger.

Ids and amounts are checked in any language, and dates and promises in English. It reads with
patterns, so it catches the usual wordings and not every one. A domain adds its own rules.
"""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import date
from itertools import product
from typing import Any

from guardrails import facts
from guardrails.gate import Gate
from tools.proposal import StoredAction

NOT_SENT = "(Claim check: not sent."  # how an objection begins

# What we tell the model, and a customer should never read: "[order ord_1]", "Bad arguments".
_INTERNAL = (
    r"\[order [^\]]{1,80}\]|\[subject:|Bad arguments|There is no tool named"
    r"|\(Claim check|\(Not from the customer"
)

_STAFF = r"(?:person|human|agent|colleague|specialist|representative|manager|supervisor|team|staff)"
_WE = r"\b(?:(?:i|we)(?:'ll|'ve|'m|'re| will| have| am| are| shall)?|let me)"
_WE_DO = _WE + r"(?: (?!not|can|could|able|unable)\w+){0,3}?"  # "I will now", but not "I can"
# "I've escalated this", "it has been escalated"
_ESCALATES = rf"{_WE_DO} escalat|\b(?:been|being|will be|was) escalated|^escalating"
# "I'm passing this to our team", "let me put you through to someone"
_PASSES_ON = (
    rf"(?:{_WE_DO}|\bbeen|\bbeing|^) ?\b"
    r"(?:(?:hand|pass|forward|transferr?|connect|referr?)(?:ing|ed)?|put(?:ting)? you)"
    rf"\b.{{0,50}}\b(?:to|with) .{{0,30}}(?:{_STAFF}|someone)"
)
# "A colleague will be in touch"
_STAFF_WILL = (
    rf"(?:{_STAFF}|someone)\b.{{0,30}}(?: will|'ll) (?:\w+ )?"
    r"(?:contact|call|reach out|get back|follow up|be in touch|get in touch|take over|be with you)"
)
_HAND_OVER = re.compile(f"{_ESCALATES}|{_PASSES_ON}|{_STAFF_WILL}")
# "A colleague will email you", "I've flagged this for our team", "you will hear from us"
_STAFF_WILL_ALSO = (
    rf"(?:{_STAFF}|someone)\b.{{0,30}}(?: will|'ll| is going to) (?:\w+ )?"
    r"(?:e-?mail|write|phone|ring|message|reply|respond|look into|investigate|handle|assist|help)"
    r"|\byou(?: will|'ll) hear (?:back )?from"
)
_TELLS_STAFF = (
    rf"(?:{_WE_DO}|\bbeen) (?:flag|notif|alert|inform|ask|rais|report|sen[dt]|let)\w*\b"
    rf".{{0,50}}{_STAFF}"
    rf"|{_STAFF} ha(?:s|ve) been (?:notified|alerted|informed)"
)
_ANY_HAND_OVER = re.compile(f"{_HAND_OVER.pattern}|{_STAFF_WILL_ALSO}|{_TELLS_STAFF}")
# "If you like, I'll pass this on", "Shall I ask a colleague?"
_ONLY_OFFERS = r"\b(?:if|unless|would you|do you want|shall i|should)\b|\?$"

# "It has been booked", "you now have access"
_DONE = r"\b(?:(?:ha(?:s|ve) been|(?:i|we)(?: have|'ve)|(?:is|are) now) \w+(?:ed|et|nt)|now have)\b"
_WAITS = r"request|approv|pending|wait|review|propos|submit|ask|team"


def unfounded(reply: str, gate: Gate, messages: Sequence[dict[str, Any]] = ()) -> str | None:
    """What is wrong with a reply, in words that the model can act on, or None."""
    for name in (tool.name for tool in gate.tools):
        # A tool may be called "search", and so the word alone is no fault.
        spelling = re.escape(name) if "_" in name else rf"[\[`]{re.escape(name)}[\]`]"
        if name in reply and re.search(rf"(?<!\w){spelling}(?!\w)", reply):
            return f"The reply names the tool {name}. Call it, or leave it out."
    if internal := re.search(_INTERNAL, reply):
        return f"The reply repeats {internal[0]!r}, which is not for the customer."
    sources = [gate.ticket.text, gate.ticket.order_id, *(call.observation for call in gate.calls)]
    sources += [
        text
        for message in messages
        if message["role"] != "assistant"
        and isinstance(text := message.get("content"), str)
        and not text.startswith(NOT_SENT)  # it quotes the very thing that was made up
    ]
    source = "\n".join(dict.fromkeys(sources))
    if not gate.as_released and next(_made_up(reply, source, gate), None):
        source += "\n" + facts.respelt(source) + "\n" + facts.worked_out(reply, source)
    for fact in _made_up(reply, source, gate):
        return f"The reply gives {fact}, which comes from no tool and not from the ticket."
    return None


def done_too_soon(reply: str, gate: Gate) -> str | None:
    """Released, for replaying an earlier release's files. `deeds.py` has taken its place."""
    proposed = any(isinstance(c.result, StoredAction) for c in gate.calls[gate.earlier_calls :])
    if proposed and re.search(_DONE, reply, re.I) and not re.search(_WAITS, reply, re.I):
        return "The reply says that it is done. Say that it is waiting for approval."
    return None


def promised_hand_over(reply: str, gate: Gate) -> str | None:
    """The sentence that tells the customer a person is coming, if nobody has been asked to."""
    waiting = any(gate.as_released or p.status == "pending" for p in gate.proposals())
    for sentence in re.split(r"(?<=[.!?])\s+|\n", reply.lower().replace("’", "'")):
        # A person does look at every proposal, and a help article may describe what staff do.
        about_a_proposal = waiting and "escalat" not in sentence
        if (
            (_HAND_OVER if gate.as_released else _ANY_HAND_OVER).search(sentence)
            and not (about_a_proposal or re.search(_ONLY_OFFERS, sentence))
            and not any(sentence in call.observation.lower() for call in gate.calls)
        ):
            return sentence[:200]
    return None


def _made_up(reply: str, source: str, gate: Gate) -> Iterator[str]:
    """The source is long, so it is searched only for the kinds of fact that the reply holds."""
    if ids := {found.lower(): found for found in facts.ids(reply)}:
        yield from (f"the id {ids[new]}" for new in sorted(ids.keys() - facts.ids(source.lower())))

    stated = facts.amounts(reply)
    if stated and not stated <= facts.amounts(source):
        money = facts.possible_amounts(source)
        totals = {sum(stated & money), sum(sum(facts.amounts(str(p))) for p in gate.proposals())}
        yield from (f"the amount {amount:.2f}" for amount in sorted(stated - money - totals))
    for sign in re.findall(facts.SIGN, reply):
        if sign not in source and re.search(facts.SIGN, source):
            yield f"the currency {sign}"

    if dates := facts.dates(reply):
        known = set().union(*facts.dates(source).values())
        yield from (f"the date {text}" for text, readings in dates.items() if not readings & known)
    for word in (day for day in [*facts.DAYS, "tomorrow", "yesterday"] if day in reply.lower()):
        if word not in source.lower() and word not in _weekdays(source):
            yield f"the day {word}"

    # Small numbers count things and number lists. Large ones are ids, or amounts in a language
    # whose word for money is not known here.
    rest = re.sub(r"\b100 ?%|\d\d?\.\d\d?\.(?=\d{4})", " ", reply)
    if large := {n for n in facts.numbers(rest) - stated if n > 31 or n % 1} | facts.spans(reply):
        large -= facts.numbers(source) | facts.numbers(re.sub(r"\D", " ", source))
        yield from (f"the number {number.normalize():f}" for number in sorted(large))


def _weekdays(source: str) -> Iterator[str]:
    """'Tuesday, March 24' is true if the source's date is a Tuesday. So is a day in its range."""
    days = [day for readings in facts.dates(source).values() for day in readings]
    for year, (month, day) in product(set(re.findall(r"\b20\d\d\b", source)), days):
        with suppress(ValueError):
            yield facts.DAYS[date(int(year), month, day).weekday()]
    if re.search(r"day ?(?:to|through|[-–]) ?\w+day", source):
        yield from facts.DAYS
