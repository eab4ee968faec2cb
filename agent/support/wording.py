"""The English of the claim check: what a reply says of refunds and orders."""

import re
from decimal import Decimal
from functools import lru_cache
from typing import NamedTuple

# Many ways to say one thing become one, so that the patterns below stay short.
_REWRITES = [
    (r"[^\S\n]+", " "),
    (r"\bcan(?:'t| ?not)\b|\bwon't\b", "can not"),
    (r"n't\b", " not"),
    (r"'ve\b|'s(?= been)", " have"),
    (r"'ll\b|(?:'m|'re| am| are) going to\b", " will"),
    (r"'m\b|'re\b", " are"),
    (r"\b(?:now|just|also|already|currently|successfully|fully|(?:gone|went) ahead and) ", ""),
    (r"\b(?:was|were) able to (refund|process|submit|request)\b", r"have \1ed"),
    (r"\b(?:refund )?status: ", "refund is "),
    (r"(?<=refund) amount:|(?<=requested):\s[- ]*amount:", " of"),
    # What is "sent for approval", or is a "request", was only submitted.
    (r"\b(?:issued|processed|sent)(?=[^\n]{0,80} (?:for|pending|awaiting) approval)", "submitted"),
    (r"\b(?:issued|processed|sent)(?= (?:a|the|your) (?:\S+ ){0,2}request)", "submitted"),
    (r"(request (?:\S+ ){0,6})(?:issued|sent)\b", r"\1submitted"),
]
_CLAUSE_END = r"[.!;:](?:\s|$)|(?<=\?)|\n|,? (?:but|however|(?:al)?though) |, (?:and|so) "

# The building blocks. A gap is a few words that neither deny the claim nor change the subject.
_STOP = r"because|as|since|not|no|if|once|when|before|after|until|and your"
_GAP = rf"(?:(?!(?:{_STOP}) )\S+ ){{0,12}}?"
# "$74 has been…", but not "the $9 hat"
_SUM = r"(?<!of )(?<!for )\$[\d,.]+(?= (?:has|was|is|will|to|back)\b|$)"
_REFUND = r"refund\b(?! window| policy| period| eligib)"
_MONEY = rf"(?:{_REFUND}|your refunds|reimbursement|money|funds|{_SUM})"
# "I have ", "we checked the order and "
_WE_HAVE = r"\b(?:i|we|team)(?: have| has)? (?:\w+ed (?:\S+ ){1,4}and )?"
_WAS = r"(?:(?:has|have) been|was|were) "
_PAID = (
    r"(?:issued|processed|approved|authori[sz]ed|confirmed|completed?|sent|paid|credited"
    r"|granted|applied|returned|done)\b"
)
_ASKED = (
    r"(?:requested|proposed|submitt?ed|initiated|started|arranged|raised|created|filed|opened"
    r"|placed|logged|forwarded|passed|queued|scheduled|put in|set up)\b"
    r"(?!.{0,60}(?:declined|denied|rejected))"
)
_OURS = rf"(?:(?:your|the|this) (?:\S+ )?{_REFUND}|^refund|refund (?:of|request))"  # not any refund
_NUMBER = r"(\d[\d,]{0,14}(?:\.\d\d?)?)"
_AMOUNT = rf"(?:(?:\$|usd) ?{_NUMBER}|\b{_NUMBER} (?:dollars|usd))"

# What a clause may say of a refund: for each kind of claim, its wordings.
_WORDINGS = {
    "paid": [
        # "I have refunded it", "you were refunded"
        rf"(?:{_WE_HAVE}|{_WAS}|^|consider it |^all set, .{{0,40}})(?:refunded|reimbursed)\b",
        # "your card was credited"
        rf"(?:{_WE_HAVE}|{_WAS})credited",
        # "we issued a refund"
        rf"{_WE_HAVE}(?:{_PAID} {_GAP}{_MONEY}|reversed the charge)",
        # "the money has been sent", "$74 is on its way"
        rf"{_MONEY} {_GAP}(?:{_WAS}{_PAID}|(?:is|are) (?:on \w+ way|head(?:ing|ed)))",
        # "the refund went through"
        rf"{_MONEY} {_GAP}(?:went through|has gone through|was successful)",
        # "your refund is complete", "Refund approved"
        rf"{_OURS} {_GAP}is {_PAID}(?! to the)|^refund (?:of \S+ )?{_PAID}",
    ],
    "waiting": [
        # "the refund is pending"
        rf"{_MONEY} {_GAP}(?:is|are) (?:\w+ )?(?:waiting|pending|awaiting|with our team"
        r"|being (?:processed|reviewed)|(?:under|in) (?:review|progress))",
        # "your refund needs approval"
        rf"(?:your refund|refund of) {_GAP}(?:needs|requires) {_GAP}approv",
    ],
    "promised": [
        # "I have requested a refund"
        rf"{_WE_HAVE}{_ASKED} {_GAP}{_MONEY}",
        # "a refund was submitted"
        rf"(?:{_MONEY} {_GAP}{_WAS}|^refund ){_ASKED}",
    ],
    "refused": [
        # "I can not refund it"
        rf"(?:(?:can|could|will|do|does) not|unable to|not able to) {_GAP}refund",
        # "it is not eligible"
        r"not (?:eligible|refundable)|ineligible|non-refundable|no refund (?:is possible|can)",
        # "the refund was declined"
        rf"refund {_GAP}(?:denied|declined|rejected|not possible)",
    ],
}
SAYS = {kind: "|".join(wordings) for kind, wordings in _WORDINGS.items()}
# "I will refund it", "you will get $74 back", "the refund should arrive"
_SAYS_WILL = (
    rf"\b(?:i|we) (?:will|am|are) (?:refund|(?:issu|process)\w* {_GAP}{_REFUND})"
    rf"|(?:you (?:will|should) (?:get|receive|see)|^expect) {_GAP}{_MONEY}"
    rf"|(?:^you|^the|^your|\$[\d,.]+) {_GAP}will be (?:refunded|credited)"
    rf"|(?:{_OURS}|{_SUM}) {_GAP}(?:will|should) (?:be {_PAID}|appear|arrive|show)"
)
# "Once your refund has been approved" and "no refund was issued" claim nothing.
_HEDGE = (
    r"\b(?:if|once|when|as soon as|before|after(?! \w+ing)|until|unless|whether|none|nothing"
    r"|no(?! worries| problem)|not (?:see|say|confirm|find|show))\b(?:(?! so | and )[^,]){0,40}$"
)
# "You will get a refund if it is faulty" explains the policy, and promises nothing.
_CONDITION = r"(?<!know )\b(?:if|once|when|after|unless|as (?:long|soon) as)\b|^should |^please "
# "We cannot pay the refund until it is approved" refuses nothing. Nor does "not a second time".
_NOT_YET = r"\b(?:until|before|yet|myself|guarantee|without|already (?:waiting|pending))\b"

_IS = r"(?:\b(?:is|are|was|were|ha(?:s|ve) been)|'s) "
_CANCELLED = r"cancell?ed\b"
# What a clause may say of an order. Each claim is an example of its own wording.
_OF_AN_ORDER = {
    "can be refunded": rf"{_IS}(?:\w+ly |still |indeed )?(?:eligible|refundable|returnable)"
    r"|\bcan (?:still )?be (?:refunded|returned)|(?<!not )\bqualif(?:y|ies) for"
    r"|\b(?:you|we|i) can (?:still )?(?:return|refund|get a (?:full )?refund)",
    "cannot be refunded": r"not (?:eligible|refundable|returnable|qualify)|ineligible"
    r"|no longer eligible|non-refundable|can not (?:be (?:refunded|returned)|refund|return)",
    "can be cancelled": rf"\bcan (?:still )?(?:be {_CANCELLED}|cancel)",
    "cannot be cancelled": rf"can (?:not|no longer) (?:be {_CANCELLED}|cancel)"
    r"|(?:too late|unable) to cancel",
    "was cancelled": rf"{_IS}{_CANCELLED}|\b(?:i|we) (?:have )?{_CANCELLED}"
    rf"|cancellation (?:\S+ ){{0,4}}{_IS}(?:confirmed|complete|approved|processed|done)",
    "will be cancelled": rf"will (?:be {_CANCELLED}|cancel)|cancell\w+ (?:\S+ ){{0,8}}{_IS}"
    r"(?:waiting|pending|awaiting|submitted|requested)"
    r"|\b(?:i|we) (?:have )?(?:submitted|requested) (?:\S+ ){0,4}cancel",
    "has shipped": rf"(?:\bha(?:s|ve) |{_IS})(?:shipped|dispatched)"
    rf"|{_IS}(?:in transit|out for delivery)",
    "is on its way": rf"{_IS}expected (?:on|by)|\b(?:will|should) (?:arrive|be delivered) on",
    "was delivered": r"\b(?:was|were|ha(?:s|ve) been) delivered",
}
# "It can be returned" is about an order, and "items can be returned" is not.
ABOUT_AN_ORDER = r"\b(?:your?|it|its|they|them|this|that|these|those|order)\b"
# "You can return it within 30 days"
STATES_A_RULE = r"\b(?:within|if|unless|as long as|final sale|after)\b"


class Claim(NamedTuple):
    kind: str  # a key of SAYS, or "amount" where a refund's amount is only named
    words: str
    cents: set[int]  # the refund's amount is one of these, if any is given


@lru_cache(maxsize=8)  # each check asks for them
def clauses(reply: str) -> list[str]:
    text = reply.lower().replace("’", "'").replace("*", "")
    for pattern, replacement in _REWRITES:
        text = re.sub(pattern, replacement, text)
    return list(dict.fromkeys(part.strip(" -") for part in re.split(_CLAUSE_END, text)))


def read_claims(reply: str) -> list[Claim]:
    claims = []
    for clause in clauses(reply):
        named = amounts(clause, rf"refund\w*(?: you| of| for| is| total){{0,3}} {_AMOUNT}")
        named |= amounts(clause, rf"{_AMOUNT} refund")
        kinds = [kind for kind, says in SAYS.items() if _asserts(says, clause)]
        only_approval = "approv" in clause and amounts(clause)
        if _asserts(_SAYS_WILL, clause) and (only_approval or not re.search(_CONDITION, clause)):
            kinds.append("promised")
        if "refused" in kinds:  # one clause can refuse one item and announce another
            kinds.remove("refused")
            for part in re.split(r", | and (?=the [^$]{1,60} (?:is|are|can) )", clause):
                if _asserts(SAYS["refused"], part) and not re.search(_NOT_YET, part):
                    claims.append(Claim("refused", part, set()))
        elif named and not kinds:
            kinds.append("amount")
        claims += [Claim(kind, clause, named or amounts(clause)) for kind in kinds]
    return claims


def order_claims(clause: str) -> list[str]:
    return [claim for claim, words in _OF_AN_ORDER.items() if _asserts(words, clause)]


def amounts(text: str, pattern: str = _AMOUNT) -> set[int]:
    numbers = ("".join(groups) for groups in re.findall(pattern, text, re.I))
    return {int(Decimal(number.replace(",", "")) * 100) for number in numbers}


def _asserts(says: str, clause: str) -> bool:
    before = (clause[max(m.start() - 60, 0) : m.start()] for m in re.finditer(says, clause))
    return not clause.endswith("?") and any(not re.search(_HEDGE, words) for words in before)
