"""HTML as the text that a person would see."""

import re
from collections import Counter
from html import unescape
from html.parser import HTMLParser
from typing import NamedTuple

from tools.files import InputError

MAX_MARKUP = 2_000_000  # characters, before tags and quoted replies are taken out
MAX_TAGS = 100_000

_TAG = re.compile(r"<(br ?/?|p|/(p|div|span|a|b|i|u|em|strong|font|li|td|h\d|body|html))>", re.I)
_BLOCK = re.compile(r"p|div|li|tr|table|h[1-6]|blockquote|pre|hr|ul|ol|d[dt]|section|footer")
_VOID = {"br", "hr", "img", "meta", "link", "input", "wbr", "col", "area", "base", "source"}
_NEVER_SHOWN = {"style", "script", "title", "template", "xml"}
_HIDING = re.compile(r"display:none|visibility:hidden|(^|;)opacity:0(;|!|$)")


def field_text(text: str) -> str:
    """Help desks put HTML in a field without saying so."""
    if len(text) > MAX_MARKUP:
        raise InputError(f"over the limit of {MAX_MARKUP:,} characters, markup included.")
    if _TAG.search(text):
        return html_text(text)
    return re.sub(r"&#?\w{2,6};", lambda entity: unescape(entity[0]), text)


def html_text(html: str) -> str:
    """What a person sees of some HTML, with a blockquote marked by '>' as in plain text."""
    if html.count("<") > MAX_TAGS:
        raise InputError(f"the HTML is over the limit of {MAX_TAGS:,} tags.")
    page = _Page()
    page.feed(html.replace("<![", "<! [") + "\n")  # older Pythons fail on an unknown <![word]>
    # What is left starts with something never closed. close() would drop it, or in older Pythons
    # scan it again from every '<'.
    if len(page.rawdata) > 1_000:
        raise InputError(f"the HTML opens {page.rawdata[:20]!r} and never closes it.")
    page.parts.append(unescape(page.rawdata))
    lines = (" ".join(line.split()) for line in "".join(page.parts).split("\n"))
    text = re.sub("[\u00ad\u200b\u200c\u2060\ufeff]", "", "\n".join(lines))  # these have no width
    return re.sub(r"\n{3,}", "\n\n", text).strip()


class _Element(NamedTuple):
    tag: str = ""
    hidden: bool = False
    size_zero: bool = False  # unlike `hidden`, a child can undo it
    quoted: bool = False


class _Page(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.parts: list[str] = []
        self._stack = [_Element()]
        self._open: Counter[str] = Counter()
        self._line_has_text = False

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        if "@" in tag or sum(value is None for _, value in attrs) > 1:  # <words in brackets>
            return self.handle_data(self.get_starttag_text() or "")
        if tag == self._stack[-1].tag and tag in ("p", "li", "td", "tr"):
            self.handle_endtag(tag)  # these need no end tag
        parent, given = self._stack[-1], dict(attrs)
        style = "".join((given.get("style") or "").lower().split())
        size = re.search(r"font-size:([\d.]+)", style)
        hides = tag in _NEVER_SHOWN or "hidden" in given or bool(_HIDING.search(style))
        element = _Element(
            tag,
            hidden=parent.hidden or hides,
            size_zero=not size[1].strip("0.") if size else parent.size_zero,
            quoted=parent.quoted or tag == "blockquote",
        )
        if not element.hidden:
            self._separate(tag)
        if tag not in _VOID:
            self._stack.append(element)
            self._open[tag] += 1

    def handle_endtag(self, tag: str) -> None:
        while self._open[tag]:  # close whatever was left open inside it, too
            element = self._stack.pop()
            self._open[element.tag] -= 1
            if not element.hidden:
                self._separate(element.tag)
            if element.tag == tag:
                break

    def handle_data(self, data: str) -> None:
        element = self._stack[-1]
        if element.hidden or element.size_zero:
            return
        for n, line in enumerate(data.split("\n") if self._open["pre"] else [data]):
            if n:
                self._separate("br")
            if line.strip():
                if element.quoted and not self._line_has_text:
                    self.parts.append("> ")
                self._line_has_text = True
            self.parts.append(line.replace("\n", " "))

    def _separate(self, tag: str) -> None:
        """Blocks and cells keep words apart. Inline tags add nothing: law<b>yer</b> is one word."""
        if tag == "br" or (self._line_has_text and _BLOCK.fullmatch(tag)):
            self.parts.append("\n\n" if tag == "p" else "\n")
            self._line_has_text = False
        elif tag in ("td", "th"):
            self.parts.append(" ")
