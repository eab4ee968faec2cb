"""Keyword search over help articles: rare words count for more, and so do words in the title."""

import re
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from math import log
from unicodedata import category, normalize

from tools.shop.records import Article

_FILLER = """a about all also am an and any are as at be been but by can could do does for from get
had has have how i if in is it its me my no not of on or our please policy s so that the their them
then there they this to us was we what when where which who will with would you your"""
_STOP_WORDS = frozenset(_FILLER.split())
# Thai, Lao, Burmese, Khmer, Japanese and Chinese put no spaces between words.
_UNSPACED = "[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff]"
# Hindi and its neighbours write vowels as marks, which a regex does not count as letters.
_MARKS = "".join(mark for mark in map(chr, range(0x2000)) if category(mark).startswith("M"))


def search(articles: Sequence[Article], query: str) -> list[Article]:
    """The best match, with the runner-up if it is close. Empty if no article is about this."""
    wanted = keywords(query)
    found = [wanted & keywords(f"{article.title} {article.body}") for article in articles]
    uses = Counter(word for words in found for word in words)
    scored = []
    for article, words in zip(articles, found, strict=True):
        in_title = words & keywords(article.title)
        # One stray word in an article's body does not make it an answer.
        if in_title or 2 * len(words) >= len(wanted) > 0:
            score = sum(log(1 + len(articles) / uses[w]) for w in sorted([*words, *in_title]))
            scored.append((score, article))
    scored.sort(key=lambda pair: -pair[0])
    return [article for score, article in scored[:2] if score >= 0.8 * scored[0][0]]


@lru_cache(maxsize=1024)
def keywords(text: str) -> frozenset[str]:
    """Where there are no spaces, every two neighbouring characters count as a word."""
    text = _without_accents(text.lower())
    words = set(re.findall(rf"\w[\w{_MARKS}]*", re.sub(_UNSPACED, " ", text))) - _STOP_WORDS
    return frozenset([*map(_stem, words), *re.findall(f"(?=({_UNSPACED}{{2}}))", text)])


def _without_accents(text: str) -> str:
    """People type 'envio' for 'envío'."""
    return normalize("NFC", re.sub("[\u0300-\u036f]", "", normalize("NFD", text)))


def _stem(word: str) -> str:
    """Rough, but enough for 'ships', 'shipped' and 'shipping' to meet."""
    stem = re.sub(r"(?<=\w{3})(ations?|ments?|ing|ies|ed|es|ly|e|s|y)$", "", word)
    return re.sub(r"(\w)\1$", r"\1", stem)
