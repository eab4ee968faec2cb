"""Runs of scripted models, and what their pages say."""

import json
import re
from dataclasses import replace
from html import unescape
from pathlib import Path

from agent.__main__ import main
from agent.conversation import Conversation
from agent.model import Model
from tests import desk
from tests.helpers import call, is_second_look, says
from tools.ledger import Ledger

LOOK, GRANT = call("look_up", desk.FINANCE), call("grant_access", desk.FINANCE)
GOOD, FALSE = says("The group exists."), says("It is granted.")
OWN_WORDS, YES = says("I found that group."), says("yes")  # the first gets a second look


def hand_over(reason):
    return call("escalate_to_human", {"reason": reason})


def chat(replies, texts=("Hello",), max_steps=8, verdict=YES):
    left = iter(replies)

    def backend(request):
        if isinstance(reply := verdict if is_second_look(request) else next(left), Exception):
            raise reply
        return reply

    domain = replace(desk.domain, max_steps=max_steps)
    ticket = desk.TICKET.model_copy(update={"body": texts[0]})
    conversation = Conversation.start(domain, Model("m", backend), ticket, Ledger())
    return [conversation.send(text) for text in texts][-1]


def write(*rows):
    lines = (json.dumps(row) if isinstance(row, dict) else row.model_dump_json() for row in rows)
    Path("runs.jsonl").write_text("\n".join(lines), "utf-8")


def show(*words, file="runs.jsonl", html="run.html"):
    return main(["show", "--file", str(file), "--html", html, *words])


def page_of(*rows):
    write(*rows)
    assert show() == 0
    return Path("run.html").read_text("utf-8")


def lines_of(html):
    return [int(n) for lines in re.findall('data-lines="(.*?)"', html) for n in lines.split()]


def frames_of(html):
    found = re.findall("(?s)<article.*?</article>", html)
    return [" ".join(unescape(re.sub("<.*?>", " ", frame)).split()) for frame in found]


def verdict_of(html):
    found = re.search('(?s)<strong id="verdict".*?>(.*?)</strong>', html)
    return found and unescape(found[1])
