"""The page that steps through frames, beside some source code and a list of messages.

Each message and each frame is written once, and the script only chooses which of them show.
"""

import inspect
import json
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from agent.loop import Message
from agent.model import text_of
from support_extras.pages import document
from support_extras.pages.text import code, escaped, prose

_GIST = 200  # characters of a message in the list; the rest is a click away


@dataclass(frozen=True)
class Box:
    heading: str
    text: str
    code: str = ""
    aside: str = ""
    failed: bool = False
    thought: str = ""


@dataclass(frozen=True)
class Frame:
    title: str
    known: int  # how many messages there are once it is over
    boxes: list[Box]
    # The line that runs, and then the one that keeps what came of it. None was not found.
    lines: tuple[int | None, ...] = ()
    sent: int = 0  # how many messages went to the model


@dataclass(frozen=True, kw_only=True)
class Walk:
    """All that is on one page."""

    name: str
    about: list[str]
    verdict: Box | None  # its heading and text are shown on every frame
    frames: list[Frame]
    messages: list[Message]
    file: str
    source: dict[int, str]  # the lines to show, by number
    idle: str  # follows the file's name in a frame that has no line
    limits: dict[str, str]  # what the page cannot show, and why


def source_of(*functions: Callable[..., Any]) -> dict[int, str]:
    source: dict[int, str] = {}
    for function in functions:
        lines, first = inspect.getsourcelines(function)
        source.update(enumerate(lines, first))
    return dict(sorted(source.items()))


def spelt(call: Message) -> str:
    return f"{call['function']['name']} {call['function']['arguments']}"


def said(heading: str, message: Message) -> Box:
    calls = "\n".join(map(spelt, message.get("tool_calls") or []))
    thought = message.get("reasoning_content") or message.get("reasoning")
    return Box(heading, text_of(message), calls, thought=f"Thought: {thought}" if thought else "")


def render(walk: Walk) -> str:
    limits = (f"<li><b>{escaped(what)}</b> {escaped(why)}" for what, why in walk.limits.items())
    messages = (_message(number, message) for number, message in enumerate(walk.messages, 1))
    source: list[str] = []
    for number, line in walk.source.items():
        if source and number - 1 not in walk.source:
            source.append("<br>")  # another function begins
        source.append(_line(number, line))
    body = f"""<header>
<p>{escaped(" · ".join(filter(None, [walk.name, *walk.about])))}</p>{_verdict(walk.verdict)}
<button popovertarget="limits">What is not stored</button><button id="theme">Light / dark</button>
</header>
<aside id="limits" popover><h2>A run does not store</h2><ul>{"".join(limits)}</ul></aside>
<main>
<noscript>Stepping needs JavaScript.</noscript>
<div id="frames" aria-live="polite">{"".join(map(_frame, walk.frames))}</div>
<section id="loop">
<h2>{escaped(walk.file)} <span id="line" data-idle="{escaped(walk.idle)}"></span></h2>
<div class="pane">{"".join(source)}</div></section>
<section id="messages"><h2>Messages so far <span>open one for its JSON</span></h2>
<div class="pane">{"".join(messages)}</div></section>
</main>
<nav>
<button id="back">← Back</button>
<input id="place" type="range" min="1" max="{len(walk.frames)}" value="1" aria-label="Frame">
<output></output><button id="next">Next →</button>
</nav>"""
    css, script = (Path(__file__).with_suffix(kind) for kind in (".css", ".js"))
    return document(f"Steps of {walk.name}", body, css, script)


def _verdict(box: Box | None) -> str:
    if box is None:
        return ""
    text = escaped(f"{box.heading}: {box.text}")
    return f'<strong id="verdict"{_marked(box)} title="{text}">{text}</strong>'


def _marked(box: Box) -> str:
    return ' class="failed"' if box.failed else ""


def _frame(frame: Frame) -> str:
    # If someone has rewritten a line of the loop, no line is better than a wrong one.
    lines = "?" if None in frame.lines else " ".join(map(str, frame.lines))
    return (
        f'<article hidden data-known="{frame.known}" data-sent="{frame.sent}" '
        f'data-lines="{lines}"><h1>{escaped(frame.title)}</h1>'
        f'<div class="boxes">{"".join(map(_box, frame.boxes))}</div></article>\n'
    )


def _box(box: Box) -> str:
    parts = {
        "em": prose(box.thought),
        "p": prose(box.text),
        "code": code(box.code),
        "small": prose(box.aside),
    }
    inside = "".join(f"<{tag}>{html}</{tag}>" for tag, html in parts.items() if html)
    return (
        f"<section{_marked(box)}><h2>{escaped(box.heading)}</h2>"
        f'<div class="pane" tabindex="0">{inside or "<small>(empty)</small>"}</div></section>'
    )


def _message(number: int, message: Message) -> str:
    box = said("", message)
    whole = box.code or box.text
    start = " ".join(whole[:_GIST].split()) + ("…" if len(whole) > _GIST else "")
    gist = f"<code>{code(start)}</code>" if box.code else f"<span>{prose(start)}</span>"
    fields = (json.dumps({key: value}, ensure_ascii=False)[1:-1] for key, value in message.items())
    stored = "{" + ",\n ".join(fields) + "}"
    return (
        f"<details hidden><summary><b>{number} {escaped(message['role'])}</b> "
        f"{gist}</summary><pre>{code(stored)}</pre></details>\n"
    )


def _line(number: int, line: str) -> str:
    """The indent is an element of its own, so that a long line wraps under its own start."""
    text = line.strip()
    margin = f"{number:>3} " + " " * (line.expandtabs(4).find(text) // 2)
    kind = ' class="comment"' if text.startswith(("#", '"""')) else ""
    return f'<div id="L{number}"><i>{margin}</i><code{kind}>{escaped(text)}</code></div>'
