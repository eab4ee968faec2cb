"""Whether a reply says a phrase, in any of the ways that people write the same thing."""

import re
from collections.abc import Callable

_MONTHS = "jan feb mar apr may jun jul aug sep oct nov dec"
_MONTH = (
    r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)"
    r"(?:uary|ruary|ch|il|e|y|ust|t|tember|ober|ember)?\b"
)

# Each pair is a pattern and its plain spelling. Both the reply and the phrase are respelt.
_SPELLINGS: list[tuple[str, str | Callable[[re.Match[str]], str]]] = [
    (r"’", "'"),
    (r"\*+", ""),  # **bold**
    (r"\bwon't\b", "will not"),
    (r"\bcan't\b|\bcannot\b", "can not"),
    (r"n't\b", " not"),
    (r"\bunable\b", "not able"),
    (r"\bnot (?:be )?able(?: to)?\b", "can not"),
    (r"(?<=\d),(?=\d\d(?!\d))", "."),  # 22,50
    (r"(?<=\d)(?:\.00|st|nd|rd|th)\b", ""),  # $24.00, March 24th
    (r"(?<![\d$.])(\d+(?:\.\d\d)?) ?(?:(?:d[oó]ll?ar\w*|usd)\b|\$(?!\d)|ドル|美元)", r"$\1"),
    (
        r"\b(\d{4})-(0[1-9]|1[0-2])-(\d\d)\b",
        lambda d: f"{_MONTHS.split()[int(d[2]) - 1]} {int(d[3])}, {d[1]}",
    ),
    (rf"\b{_MONTH}\.? 0?(\d\d?)\b", r"\1 \2"),  # March 5, Mar. 05
    (rf"\b0?(\d\d?) (?:of )?{_MONTH}(?! \d\d?\b)", r"\2 \1"),  # 5 March
    (rf"\b({_MONTH} \d\d?),? (\d{{4}})", r"\1, \3"),
    (r"\bthirty\b", "30"),
    (r"(?<=\d)[- ](hour|day|week|month|year)s?\b", r" \1"),  # 30-day, 30 days
    (r"(?<=[a-z])-(?=[a-z])", " "),  # final-sale
    (r"\bcancel(?=ed|ing)", "cancell"),
]
# "not shipped" is also said by "not yet been shipped", but not by "not late, and has shipped".
_NOT = r"(?:not|never|no longer)(?: (?!only|and|but|because|so)[\w']+){0,3}? "
_LETTER = r"[^\W\u0e00-\u0eff\u3040-\ud7af]"  # of a script that puts spaces round its words


def says(reply: str, phrase: str) -> bool:
    """Whole words in any letter case. '$24' is in '$24.00', but not in '$240' or '$24.50'."""
    reply, phrase = _plain(reply), _plain(phrase) or phrase
    pattern = re.escape(phrase)
    if phrase.startswith("not "):
        pattern = _NOT + re.escape(phrase.removeprefix("not "))
    start = f"(?<!{_LETTER})" if re.match(_LETTER, phrase) else ""
    end = f"(?!{_LETTER})" if re.match(_LETTER, phrase[-1]) else ""
    return re.search(rf"{start}{pattern}{end}(?!(?<=\d)[.,]\d)", reply) is not None


def numbers(text: str) -> set[str]:
    """Those of two digits or more: a list may well be numbered 1, 2 and 3."""
    return set(re.findall(r"\d{2,}", _plain(text)))


def _plain(text: str) -> str:
    text = " ".join(text.lower().split())
    for pattern, spelling in _SPELLINGS:
        text = re.sub(pattern, spelling, text)
    return text.strip()
