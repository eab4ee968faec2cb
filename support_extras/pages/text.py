"""Stored text as HTML: never markup, and in the order in which it was typed.

A browser gives a line the direction of its first letter. So our own words in front of an Arabic
ticket would turn it left to right, and `ord_1004` could meet a 2 from elsewhere in the sentence.
Each piece that someone else wrote is therefore set apart, with a direction of its own.
"""

import re
from html import escape
from unicodedata import bidirectional

from agent.terminal import plain

# What `opening` puts before a ticket, as in "[order ord_1] [subject: Re: [#12] Shoes] ".
_ORDER = re.compile(r"\[order [^\]\n]*\] ")
_SUBJECT = re.compile(r"\[subject: ((?:[^\[\]]|\[[^\[\]]*\])*|.*?)\] ")
# A string in JSON, as in "a \"b\" c". One that was cut short ends with the text.
_STRING = re.compile(r'"((?:[^"\\]|\\.)*)("?)')


def escaped(text: str) -> str:
    return escape(plain(text.replace("\r\n", "\n")))


def prose(text: str) -> str:
    """A ticket, a reply or an observation."""
    prefix = ""
    if order := _ORDER.match(text):
        prefix, text = escaped(order[0]), text[order.end() :]
    if subject := _SUBJECT.match(text):
        prefix += f"[subject: {_set_apart(subject[1], 'words')}] "
        text = text[subject.end() :]
    lines = text.replace("\r\n", "\n").split("\n")
    return prefix + "\n".join(_set_apart(line, "line") for line in lines)


def code(text: str) -> str:
    """A call, or a message's JSON. It runs left to right, whatever its strings do."""
    pieces, end = [], 0
    for string in _STRING.finditer(text):
        # A call's arguments are JSON inside a string, where the quotes are written \".
        inner = string[1].split('\\"') if string[1].startswith("{") else [string[1]]
        shown = escaped('\\"').join(map(prose, inner))
        pieces += [escaped(text[end : string.start(1)]), shown, escaped(string[2])]
        end = string.end()
    return "".join(pieces) + escaped(text[end:])


def _set_apart(text: str, kind: str) -> str:
    """Right to left if it begins so, or if most of its words are. Names and ids have no say."""
    if text.isascii():
        return escaped(text)
    words = [word for word in text.split() if _is_rtl(word) or _is_plain(word)]
    if not (rtl := sum(map(_is_rtl, words))):
        return escaped(text)
    first_letter = next(letter for letter in text if letter.isalpha() or _is_rtl(letter))
    direction = "rtl" if _is_rtl(first_letter) or 2 * rtl >= len(words) else "ltr"
    return f'<bdi class="{kind}" dir="{direction}">{escaped(text)}</bdi>'


def _is_rtl(word: str) -> bool:
    return bool({"R", "AL"} & set(map(bidirectional, word)))


def _is_plain(word: str) -> bool:
    """Unlike "Trail", "iPhone" or "ord_1004", which stand in a sentence of any language."""
    return any(map(str.isalpha, word)) and not any(c.isupper() or c.isdigit() for c in word)
