"""Draws a command's coloured output as a terminal window, in SVG."""

import re
from html import escape

from rich.console import Console
from rich.style import Style
from rich.terminal_theme import TerminalTheme
from rich.text import Text

_BACK, _FORE = (13, 17, 23), (201, 209, 217)
_COLOURS = [_BACK, (255, 123, 114), (86, 211, 100), (227, 179, 65)]
_COLOURS += [(121, 192, 255), (210, 168, 255), (86, 212, 221), _FORE]
_THEME = TerminalTheme(_BACK, _FORE, _COLOURS)
_CELL, _LINE, _MARGIN = 8.4, 21, 22


def draw(lines: list[Text], title: str) -> str:
    width = round(max(map(len, lines)) * _CELL) + 2 * _MARGIN
    height = (len(lines) + 2) * _LINE + _MARGIN
    rows = []
    for number, line in enumerate(lines, 3):
        column = 0
        for text, style, _ in line.render(Console()):
            # SVG drops repeated spaces, so each run of words is placed by its column.
            for found in re.finditer(r"\S+( \S+)*", text):
                words, x = found[0], _MARGIN + (column + found.start()) * _CELL
                place = f'x="{x:.1f}" y="{number * _LINE}" textLength="{len(words) * _CELL:.1f}"'
                rows.append(f"<text {place}{_look(style or Style())}>{escape(words)}</text>")
            column += len(text)
    dots = (f'<circle cx="{x}" cy="20" r="6" fill="#484f58"/>' for x in (28, 48, 68))
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}"'
            f' width="{width}" height="{height}" role="img" fill="rgb{_FORE}" font-size="14"'
            ' font-family="ui-monospace, Menlo, Consolas, DejaVu Sans Mono, monospace">',
            f"<title>{escape(title)}</title>",
            f'<rect width="{width}" height="{height}" rx="8" fill="rgb{_BACK}"/>',
            *dots,
            f'<text x="92" y="25" fill="#8b949e">{escape(title)}</text>',
            *rows,
            "</svg>\n",
        ]
    )


def _look(style: Style) -> str:
    look = f' fill="{style.color.get_truecolor(_THEME).hex}"' if style.color else ""
    if style.bold:
        look += ' font-weight="bold"'
    if style.dim:
        look += ' opacity="0.65"'
    return look
