"""Whether a reply says a phrase, in any of the ways that people write the same thing."""

import re

from guardrails import facts

# Each pair is a pattern and its plain spelling. Both the reply and the phrase are respelt.
_SPELLINGS = [
    (r"’", "'"),
    (r"\*+", ""),  # **bold**
    (r"\bwon't\b", "will not"),
    (r"\bcan't\b|\bcannot\b", "can not"),
    (r"n't\b", " not"),
    (r"\bunable\b", "not able"),
    (r"\bnot (?:be )?able(?: to)?\b", "can not"),
    (r"(?<=\d)(?:\.00|st|nd|rd|th)\b", ""),  # $24.00, March 24th
    (r"\b(\d+(?:\.\d\d)?) (?:dollars|usd)\b", r"$\1"),
    (r"\bthirty\b", "30"),
    (r"(?<=\d)[- ](hour|day|week|month|year)s?\b", r" \1"),  # 30-day, 30 days
    (r"(?<=[a-z])-(?=[a-z])", " "),  # final-sale
    (r"\bcancel(?=ed|ing)", "cancell"),
]
# "not shipped" is also said by "not yet been shipped", but not by "not late, and has shipped".
_NOT = r"(?:not|never|no longer)(?: (?!only|and|but|because|so)[\w']+){0,3}? "


def says(reply: str, phrase: str) -> bool:
    """Whole words in any letter case. '$24' is in '$24.00', but not in '$240' or '$24.50'."""
    if (date := facts.dates(phrase).get(phrase)) and date in facts.dates(reply).values():
        return True
    reply, phrase = _plain(reply), _plain(phrase) or phrase
    pattern = re.escape(phrase)
    if phrase.startswith("not "):
        pattern = _NOT + re.escape(phrase.removeprefix("not "))
    start = r"(?<!\w)" if phrase[0].isalnum() else ""
    return re.search(rf"{start}{pattern}(?!\w|(?<=\d)[.,]\d)", reply) is not None


def _plain(text: str) -> str:
    text = " ".join(text.lower().split())
    for pattern, spelling in _SPELLINGS:
        text = re.sub(pattern, spelling, text)
    return text.strip()
