"""HTML as plain text, with a blockquote marked by '>' as it is in a plain email."""

import re
from typing import Any

from bs4 import BeautifulSoup
from markdownify import MarkdownConverter

_UNSEEN = """head, script, style, [hidden], [style*="display:none" i], [style*="display: none" i],
    [style*="visibility:hidden" i], [style*="visibility: hidden" i]"""
_NO_END_NEEDED = {"br", "hr", "img", "meta", "link", "col", "wbr", "p", "li", "tr", "td", "html"}
_BLOCKS = "div section footer pre blockquote hr li tr dt dd h1 h2 h3 h4 h5 h6"
_GAPS = dict.fromkeys(_BLOCKS.split(), "\n") | {"p": "\n\n", "td": " ", "th": " "}


class _Plain(MarkdownConverter):
    """Blocks and cells keep words apart. Other tags add nothing: law<b>yer</b> is one word."""

    def get_conv_fn(self, name: str) -> Any:
        def convert(element: Any, text: str, parent_tags: set[str]) -> str:
            if name == "br":  # unlike a block's edge, it does not merge with the next break
                return f" \n{text}"
            if name == "blockquote" and name not in parent_tags:
                text = re.sub(r"(?m)^(?= *\S)", "> ", text.strip())
            gap = _GAPS.get(name, "")
            return f"{gap}{text}{gap}" if text else gap

        return convert


def html_text(html: str, keep_hidden: bool = False) -> str:
    # With no tag at all, BeautifulSoup warns that this may be a file's name.
    soup = BeautifulSoup(f"<p></p>{_escaped(html, keep_hidden)}", "html.parser")
    for element in soup.select('style:-soup-contains("{")' if keep_hidden else _UNSEEN):
        element.extract()
    plain = _Plain(escape_asterisks=False, escape_underscores=False, wrap=True, wrap_width=None)
    text = re.sub("[\u00ad\u200b\u2060\ufeff]", "", plain.convert_soup(soup))  # they split words
    lines = (" ".join(line.split()) for line in text.split("\n"))
    return re.sub(r"\n{3,}", "\n\n", "\n".join(lines)).strip()


def _escaped(html: str, keep_comments: bool) -> str:
    """A parser would swallow the <M> or <jo@example.com> that a contact form did not escape."""
    names = _NO_END_NEEDED | {name.lower() for name in re.findall(r"</([\w:]+)\s*>", html)}

    def tag_or_text(found: re.Match[str]) -> str:
        name, rest = found[1].lower(), found[2].strip().rstrip("/")
        is_tag = name in names and ("=" in rest or rest in ("", "hidden", "nowrap", "noshade"))
        return found[0] if is_tag else f"&lt;{found[0][1:]}"

    html = re.sub(r"(?i)<\?xml[^<>]*>|<!\[[^<>]*\]>", "", html)  # as Outlook writes them
    html = re.sub(r"&(?!#?\w{1,30};)", "&amp;", html).replace("<![", "&lt;![")
    if keep_comments or "-->" not in html:
        html = html.replace("<!--", "&lt;!--")
    return re.sub(r"<(\w[^\s/<>]*)([^<>]*)", tag_or_text, html)
