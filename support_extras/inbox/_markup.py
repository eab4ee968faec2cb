"""HTML as text. Only what is surely markup is taken out, and what is never closed hides nothing."""

import re
from collections import defaultdict
from html import unescape

from tools.files import InputError

MAX_MARKUP = 2_000_000  # characters, before tags and quoted replies are taken out

# <p>, </p>, <p class=x> and <td nowrap>, but not <jo@example.com> or <a lawyer will call>.
_TAG = r"</?([a-z][a-z\d:]*)((?:\s+(?:hidden|nowrap|noshade))?(?:\s+[\w:-]+\s*=[^<>]*|\s*/?))>"
_NO_TEXT = r"<!doctype[^<>]*>|<\?xml[^<>]*>|<!\[[^<>]*\]>"
_NO_END_NEEDED = {"br", "hr", "img", "meta", "link", "col", "wbr", "p", "li", "tr", "td", "html"}
_BLOCK = re.compile(r"div|li|tr|table|h[1-6]|blockquote|pre|hr|ul|ol|d[dt]|section|footer")
_HIDING = re.compile(r"""^\s+hidden\b|style=.*(display:\s*none|visibility:\s*hidden)""", re.I)
# An end tag, or a break that touches a word. Someone who writes about <br> puts a space before it.
_SIGN_OF_HTML = re.compile(r"</(p|div|span|[abiu]|em|strong|font|li|td|h\d|html)>|\S<br ?/?>", re.I)


def field_text(text: str) -> str:
    """Help desks put HTML in a field without saying so, and customers write about HTML."""
    if len(text) > MAX_MARKUP:
        raise InputError(f"over the limit of {MAX_MARKUP:,} characters, markup included.")
    return _without_tags(text, sure=False) if _SIGN_OF_HTML.search(text) else _unescaped(text)


def html_text(html: str) -> str:
    """What a person sees of some HTML, with a blockquote marked by '>' as in plain text."""
    before, *comments = html.split("<!--")
    after = (text.partition("-->")[2] if "-->" in text else f"<!--{text}" for text in comments)
    return _without_tags(before + "".join(after), sure=True)


def _without_tags(html: str, sure: bool) -> str:
    """Unless it is `sure` to be HTML, no text between two tags is left out but a style sheet."""
    tags = _NO_END_NEEDED | {name.lower() for name in re.findall(r"</([\w:]+)\s*>", html)}
    html = re.sub(_NO_TEXT, "", html if "pre" in tags else " ".join(html.split()), flags=re.I)
    parts: list[str] = []
    opened: dict[str, list[tuple[int, bool]]] = defaultdict(list)  # where in `parts`, and if hidden
    end = 0
    for tag in re.finditer(_TAG, html, re.I):
        if (name := tag[1].lower()) not in tags:  # as in "size <M>"
            continue
        parts.append(html[end : tag.start()])
        end = tag.end()
        if not tag[0].startswith("</"):
            hides = name in ("style", "script", "head") or _HIDING.search(tag[2][:1000])
            sheet = name == "style" and re.match(r"[^<]*\{", html[end : end + 200])
            opened[name].append((len(parts), bool(hides if sure else sheet)))
        elif opened[name]:
            start, hidden = opened[name].pop()
            if hidden:
                del parts[start:]
            elif name == "blockquote" and not opened[name]:
                parts[start:] = ["\r", re.sub(r"(?m)^(?= *\S)", "> ", _lines(parts[start:]))]
        # Blocks and cells keep words apart. Other tags add nothing: law<b>yer</b> is one word.
        gaps = {"br": "\n", "p": "\n\n", "td": " ", "th": " "}
        parts.append("\r" if _BLOCK.fullmatch(name) else gaps.get(name, ""))
    text = re.sub("[\u00ad\u200b\u2060\ufeff]", "", _unescaped(_lines([*parts, html[end:]])))
    lines = (" ".join(line.split()) for line in text.split("\n"))
    return re.sub(r"\n{3,}", "\n\n", "\n".join(lines)).strip()


def _lines(parts: list[str]) -> str:
    """A carriage return stands for a block's edge. Edges that meet make one line break."""
    return re.sub(r"\r[\r ]*\n?", "\n", "".join(parts)).strip()


def _unescaped(text: str) -> str:
    """Only with its semicolon, or the &copy=2 of an address would become ©=2."""
    return re.sub(r"&#?\w{2,8};", lambda entity: unescape(entity[0]), text)
