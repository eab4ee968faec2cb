"""Finding the ids, numbers, amounts and dates in a text. `claims.py` asks where they came from."""

import re
from decimal import Decimal

# 1,234.50 and 1.234,50 are one number. Every repeat is bounded, which keeps a search linear.
_NUMBER = r"(?<!\d)\d{1,15}(?:[.,'\xa0\u202f]\d{3}(?!\d)){0,4}(?:[.,]\d\d?(?!\d))?"
SIGN = "[$¢-¥฿\u20a0-\u20c0]"  # $, £, €, ₹
_CURRENCY = "(?:usd|eur|gbp|cad|aud|chf|inr|rs)"
_NOT_LATIN = "доллар|евро|руб|دولار|डॉलर|美|元|円|ドル|달러"
_MONEY_WORD = f"(?:us-?)?(?:d[oóò]ll?ar|euro|pound|buck|rupee|peso|{_NOT_LATIN})"
_SIGN_FIRST = rf"(?:{SIGN}|\b{_CURRENCY}\.?)\s?({_NUMBER})"  # $12.50, USD 12
_SIGN_LAST = rf"({_NUMBER})\s?(?:{SIGN}(?!\d)|{_CURRENCY}\b|{_MONEY_WORD})"  # 12,50 €, 12 dollars
_AMOUNT = f"{_SIGN_FIRST}|{_SIGN_LAST}"
# ord_1004, RQ-4471, AB123
_ID = r"(?<![A-Za-z0-9])[A-Za-z]{1,12}(?:[-_]\d|\d{3})[A-Za-z0-9_-]{0,60}"
# 30 days, 2-year, 3 to 5 business days
_SPAN = rf"({_NUMBER})(?:(?: ?[-–] ?| to )({_NUMBER}))?[ -](?:\w+ )?(?:hour|day|week|month|year)"

_NUMBER_WORDS = "zero one two three four five six seven eight nine ten eleven twelve".split()  # noqa: SIM905
_NUMBER_WORD = rf"\b(?:{'|'.join(_NUMBER_WORDS)})\b"

DAYS = ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"]
_MONTH_NAMES = [
    "January",
    "February",
    "March",
    "April",
    "May",
    "June",
    "July",
    "August",
    "September",
    "October",
    "November",
    "December",
]
_MONTHS = ["", *(name[:3] for name in _MONTH_NAMES)]
_MONTH = "(?P<m>" + "|".join(f"{name[:3]}(?:{name[3:]}|t)?" for name in _MONTH_NAMES) + r")\b"
_DAY = r"(?P<d>\d\d?)(?:st|nd|rd|th)?(?![\d:])"
_DATES = [
    r"\b\d{4}-(?P<m>\d\d)-(?P<d>\d\d)",  # 2026-03-24
    rf"\b{_MONTH}\.? (?:the )?{_DAY}",  # March 24, Mar. the 24th
    rf"\b{_DAY} (?:of )?(?!(?-i:may)){_MONTH}",  # 24th of March, but not "2 may be late"
]
_SLASHED = r"\b(?!24/7)(\d\d?)/(\d\d?)\b"  # 3/24, 24/3


def numbers(text: str) -> set[Decimal]:
    return {_value(number) for number in re.findall(_NUMBER, text)}


def amounts(text: str) -> set[Decimal]:
    """The numbers that stand beside a currency."""
    return {_value(before or after) for before, after in re.findall(_AMOUNT, text, re.I)}


def possible_amounts(text: str) -> set[Decimal]:
    """What a reply may call money: the 12 of 'price: 12', but not the 30 of '30 days'."""
    rest = text
    for pattern in (_ID, _SPAN, *_DATES):
        rest = re.sub(pattern, " ", rest, flags=re.I)
    in_cents = {number / 100 for number in numbers(rest)} if "cents" in text.lower() else set()
    return amounts(text) | numbers(rest) | in_cents


def ids(text: str) -> list[str]:
    return [found.rstrip("-_") for found in re.findall(_ID, re.sub(_AMOUNT, " ", text, flags=re.I))]


def spans(text: str) -> set[Decimal]:
    """The numbers in '30 days' and '3 to 5 business days'."""
    return {_value(number) for pair in re.findall(_SPAN, text, re.I) for number in pair if number}


def dates(text: str) -> dict[str, set[tuple[int, int]]]:
    """Each English date, with the month and day that it may mean: 3/4 has two readings."""
    found = {}
    for pattern in _DATES:
        for date in re.finditer(pattern, text, re.I):
            month = date["m"][:3].title()
            found[date[0]] = {
                (_MONTHS.index(month) if month.isalpha() else int(month), int(date["d"]))
            }
    for date in re.finditer(_SLASHED, text):
        found[date[0]] = {(int(date[1]), int(date[2])), (int(date[2]), int(date[1]))}
    return found


def respelt(source: str) -> str:
    """The source's facts as a reply may spell them: Mon-Fri, 100k, two weeks, 4155550123."""
    text = re.sub(_NUMBER_WORD, lambda word: str(_NUMBER_WORDS.index(word[0])), source.lower())
    text = re.sub(r"\b(?:an?|per) (?=(?:hour|day|week|month|year)\b)", "1 ", text)
    found = [f"{number} days" for number in spans(text)]
    for count, unit in re.findall(r"\b(\d{1,4})[ -](day|week|year)", text):
        found.append(f"{int(count) * {'day': 24, 'week': 7, 'year': 12}[unit]} days")
    found += [
        f"{int(days) // 7} days"
        for days in re.findall(r"\b(\d{1,4})[ -]day", text)
        if not int(days) % 7
    ]
    for count, size in re.findall(r"\b(\d{1,6}(?:\.\d{1,3})?) ?(k|m|million)\b", text):
        found.append(f"{Decimal(count) * (1000 if size == 'k' else 1_000_000):.0f} of them")
    found += [" - ".join(parts) for parts in re.findall(r"(\d{3})(\d{3})(\d{4})\b", text)]
    found += [re.sub(r"\D", "", phone) for phone in re.findall(r"\d[\d ().-]{7,16}\d", text)]
    short = re.findall(r"\b(mon|tue|wed|thu|fri|sat|sun)(?:s|r|rs)?\b", text)
    days = [day for day in DAYS if day[:3] in short]
    if re.search(r"weekday|\b(?:mon|tue)\w* ?(?:to|[-–]) ?(?:thu|fri|sat)", text):
        days += DAYS[:5]
    return "; ".join(found + days)


def worked_out(reply: str, source: str) -> str:
    """The reply's amounts that are one step of arithmetic away from the source's."""
    given = possible_amounts(source)
    parts = (amounts(reply) & given) | (amounts(source) or given)
    spelt = re.sub(_NUMBER_WORD, lambda word: str(_NUMBER_WORDS.index(word[0])), reply.lower())
    counts = {count for count in numbers(spelt) - amounts(reply) if count > 1}
    found = []
    for amount in sorted(amounts(reply) - given)[:20]:
        is_sum = any(amount - part in parts or amount + part in parts for part in parts)
        if is_sum or any(amount / count in parts for count in counts):
            found.append(amount)
            parts.add(amount)  # a total may go on from a subtotal
    return "; ".join(f"{amount:.2f} dollars" for amount in found)


def _value(number: str) -> Decimal:
    whole, cents = (re.split(r"[.,](?=\d\d?$)", number) + ["0"])[:2]
    return Decimal(re.sub(r"\D", "", whole) + "." + cents)
