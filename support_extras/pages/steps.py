"""`show --html`: a page that steps through a run, beside the source of the loop.

Each message and each frame is written once, and the script only chooses which of them show.
"""

import inspect
import json
from dataclasses import replace
from pathlib import Path

from agent import loop
from agent.model import Json
from agent.run import Run
from support_extras.pages import document, escaped
from support_extras.pages.frames import Box, Frame, frames, said

GIST = 200  # characters of a message in the list; the rest is a click away

NOT_STORED = """\
<li><b>The line.</b> It is worked out from the messages, and shown in agent/loop.py as it was when
this page was written. An older or another loop may have made the run.
<li><b>The rest of each request:</b> the tools' schemas, the parameters, and the embedded model's
worked examples and grammar. Token counts include what the model read of them.
<li><b>Changes on the way.</b> These are the loop's messages. A backend or an experiment may
have rewritten them for the model, and tidied what came back.
<li><b>Retries, and answers that could not be used.</b> Only the last error is kept.
<li><b>The model's name,</b> unless the run is an eval's.
<li><b>Later decisions</b> on a proposal. They are in the ledger."""


def page(run: Run, result: Json, manifest: Json) -> str:
    """`result` and `manifest` are an eval's. A trace has neither, and they are empty."""
    source, first = inspect.getsourcelines(loop.run)
    shown, idle = frames(run), "is not running"
    if manifest.get("settings", {}).get("suite") == "tau":
        shown, idle = [replace(f, lines=()) for f in shown], "did not run: τ-bench has its own loop"
    elif not run.messages:
        idle = "has no line to show, since no messages are stored"
    name = run.ticket_id
    if result:
        name = f"{result['case_id']}, trial {result['trial'] + 1}"
        shown[-1].boxes.append(_grade(result))
    about = " · ".join(filter(None, [name, run.domain, manifest.get("model")]))
    code = "".join(_line(number, line) for number, line in enumerate(source, first))
    body = f"""<header>
<p>{escaped(about)}</p>
<button popovertarget="limits">What is not stored</button><button id="theme">Light / dark</button>
</header>
<aside id="limits" popover><h2>A run does not store</h2><ul>{NOT_STORED}</ul></aside>
<main>
<noscript>Stepping needs JavaScript. Without it, use support-agent show.</noscript>
<div id="frames" aria-live="polite">{"".join(_frame(f, source, first) for f in shown)}</div>
<section id="loop"><h2>agent/loop.py <span id="line" data-idle="{idle}"></span></h2>
<div class="pane">{code}</div></section>
<section id="messages"><h2>Messages so far <span>open one for its JSON</span></h2>
<div class="pane">{"".join(_message(n, m) for n, m in enumerate(run.messages, 1))}</div></section>
</main>
<nav>
<button id="back">← Back</button>
<input id="place" type="range" min="1" max="{len(shown)}" value="1" aria-label="Frame">
<output></output><button id="next">Next →</button>
</nav>"""
    here = Path(__file__)
    return document(f"Steps of {name}", body, here.with_suffix(".css"), here.with_suffix(".js"))


def _frame(frame: Frame, source: list[str], first: int) -> str:
    found = [[n for n, line in enumerate(source, first) if text in line] for text in frame.lines]
    # If someone has rewritten a line of the loop, no line is better than a wrong one.
    lines = [str(numbers[0]) for numbers in found] if all(len(n) == 1 for n in found) else ["?"]
    return (
        f'<article hidden data-known="{frame.known}" data-sent="{frame.sent}" '
        f'data-lines="{" ".join(lines)}"><h1>{frame.title}</h1>'
        f'<div class="boxes">{"".join(map(_box, frame.boxes))}</div></article>\n'
    )


def _box(box: Box) -> str:
    parts = [("em", box.thought), ("p", box.text), ("code", box.code), ("small", box.aside)]
    inside = "".join(f"<{tag}>{escaped(text)}</{tag}>" for tag, text in parts if text)
    return (
        f'<section class="{"failed" * box.failed}"><h2>{escaped(box.heading)}</h2>'
        f'<div class="pane">{inside or "<small>(empty)</small>"}</div></section>'
    )


def _message(number: int, message: loop.Message) -> str:
    box = said("", message)
    tag, gist = ("code", box.code) if box.code else ("span", box.text)
    gist = " ".join(gist[:GIST].split()) + "…" * (len(gist) > GIST)
    fields = (json.dumps({key: value}, ensure_ascii=False)[1:-1] for key, value in message.items())
    stored = "{" + ",\n ".join(fields) + "}"
    return (
        f"<details hidden><summary><b>{number} {escaped(message['role'])}</b> "
        f"<{tag}>{escaped(gist)}</{tag}></summary><pre>{escaped(stored)}</pre></details>\n"
    )


def _line(number: int, line: str) -> str:
    """The indent is an element of its own, so that a long line wraps under its own start."""
    text = line.strip()
    margin = f"{number:>3} " + " " * (line.index(text) // 2)
    kind = ' class="comment"' * text.startswith(("#", '"""'))
    return f'<div id="L{number}"><i>{margin}</i><code{kind}>{escaped(text)}</code></div>'


def _grade(result: Json) -> Box:
    failures = (
        f"{f['check']}: expected {f['expected']}, actual {f['actual']}" for f in result["failures"]
    )
    passed = result["passed"]
    return Box("Eval", "passed" if passed else "failed", "", "\n".join(failures), not passed)
