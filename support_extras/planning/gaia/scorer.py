"""The rules of GAIA's scorer, quirks included. The gold answer alone decides which one applies."""

import re
from math import inf
from string import punctuation


def is_correct(answer: str, gold: str) -> bool:
    if re.search("[,;]", gold):  # so the gold 7,351 is a list of two
        given, wanted = re.split("[,;]", answer), re.split("[,;]", gold)
        return len(given) == len(wanted) and all(map(_same, given, wanted))
    return _same(answer, gold, ignoring=punctuation)


def _same(answer: str, gold: str, ignoring: str = "") -> bool:
    if (wanted := _number(gold)) is not None:
        given = _number(re.sub("[$%,]", "", answer))
        return (inf if given is None else given) == wanted
    dropped = str.maketrans("", "", ignoring)
    left, right = (re.sub(r"\s", "", text).lower().translate(dropped) for text in (answer, gold))
    return left == right


def _number(text: str) -> float | None:
    try:
        return float(text)
    except ValueError:
        return None
