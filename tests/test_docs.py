"""The manual is true: its examples run as they stand, on a scripted server, and its links resolve.

In a fork, what needs a deleted folder is left out.
"""

import json
import re
import shlex
import sys
from contextlib import closing, redirect_stdout
from importlib import import_module
from operator import attrgetter
from pathlib import Path
from textwrap import indent

import pytest

from agent.__main__ import main as support_agent
from agent.support.commands import has_extras
from agent.support.domain import shop_domain
from eval.__main__ import main as support_eval
from eval.cases import CHECK_FIELDS, cases_of
from tests.helpers import ROOT, call, calls, says
from tools.ledger import open_ledger

PROGRAMS = {"support-agent": support_agent, "support-eval": support_eval}
OPTIONAL = ["support_extras", "parts", "examples", "tests/support_extras", "tests/parts"]
PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), *ROOT.glob("parts/**/README.md")]
BLOCK = re.compile(r"(?ms)^```(\w*)\n(.*?)^```$")
needs_extras = pytest.mark.skipif(not has_extras(), reason="this fork has no extras")


def text_of(page):
    return (ROOT / page).read_text(encoding="utf-8")


def blocks(page, language):
    return [code for kind, code in BLOCK.findall(text_of(page)) if kind == language]


# --- The examples ---


def uses(tool, **arguments):
    return calls(call(tool, arguments))


def quotes_the_tool(request):
    return says(request["messages"][-1]["content"])


@pytest.fixture
def follow(server, tmp_path, monkeypatch, capsys):
    """Does what a page says, block by block. A `text` block was printed by the one before it."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("sys.path", list(sys.path))
    monkeypatch.setenv("AGENT_MODEL", "NAME")

    def shell(line):
        program, *words = shlex.split(line, comments=True)
        if program == "export":
            return monkeypatch.setenv(*words[0].split("="))
        if "ID" in words:
            with closing(open_ledger()) as ledger:
                words[words.index("ID")] = ledger.proposals()[-1].id
        if ">" not in words:
            assert PROGRAMS[program](words) == 0, line
            return
        with open(words[-1], "w", encoding="utf-8") as file, redirect_stdout(file):
            assert PROGRAMS[program](words[:-2]) == 0, line

    def follow(page, *replies, **readers):
        """`readers` say what to do with a language's blocks. Python is run, unless they differ."""
        server.replies, names, printed = list(replies), {}, ""
        readers = {"python": lambda code: exec(code, names)} | readers
        for language, code in BLOCK.findall(text_of(page)):
            if language == "text":
                assert " ".join(code.split()) in " ".join(printed.split()), printed
            elif language == "sh":
                for line in code.splitlines():
                    shell(line)
            else:
                readers[language](code)
            printed = capsys.readouterr().out
        return names

    return follow


def test_the_domains_page(follow, server):
    def write(code):
        """A method joins the class Booking, and anything else goes at the end of the file."""
        file, after_booking = Path("rooms.py"), "\n\ndef tools("
        old = file.read_text() if file.exists() else ""
        if code.startswith("def "):
            file.write_text(old.replace(after_booking, indent(code, "    ") + after_booking))
        else:
            file.write_text(old + code)

    follow(
        "docs/domains.md",
        uses("list_rooms"),
        *[uses("book_room", room="Attic", hours=3), quotes_the_tool],
        *[uses("book_room", room="Cellar", hours=1), quotes_the_tool],
        *[uses("book_room", room="Cellar", hours=8), quotes_the_tool],
        *[uses("book_room", room="Attic", hours=3), quotes_the_tool],
        says("You have no booking of the Attic."),
        python=write,
        json=Path("rooms.json").write_text,
    )
    assert "You have no booking of the Attic." in json.dumps(server.requests[-1])
    assert len(server.requests) == 10  # so the second eval was replayed


def refunds(*items):
    return uses("issue_refund", order_id="ord_1004", items=items), quotes_the_tool


def test_the_library_page(follow):
    page = follow("docs/library.md", *refunds("running shoes", "socks"), says("You are welcome."))
    assert [proposal.status for proposal in page["ledger"].proposals()] == ["paid"]
    page["ledger"].close()
    if has_extras():
        assert support_agent(["show", "--file", "traces.jsonl"]) == 0


def test_the_ledger_page(follow, rows):
    follow("docs/ledger.md", *refunds("running shoes", "socks"))
    assert rows("approvals") == rows("escalations") == []


def test_the_conversations_page(follow):
    def load(cases):
        if has_extras():
            from support_extras.conversations.cases import ConversationCase

            Path("chats.json").write_text(cases)
            assert cases_of(shop_domain(), Path("chats.json"), kind=ConversationCase)

    takes_it_back = uses("withdraw_request"), quotes_the_tool
    follow("docs/conversations.md", *refunds("socks"), *takes_it_back, json=load)


def test_the_commands_page(follow):
    def load(cases):
        Path("cases.json").write_text(cases)
        assert cases_of(shop_domain(), Path("cases.json"))

    looks_it_up = uses("order_lookup", order_id="ord_1003"), quotes_the_tool
    follow("docs/commands.md", *looks_it_up, *looks_it_up, json=load)


@needs_extras
def test_the_guard_page(follow):
    assert follow("docs/guard.md")["run"].reason.startswith("false_claim")


def test_the_readme_shows_the_loop_as_it_is():
    [loop] = blocks("README.md", "python")
    assert "for steps in" in loop and indent(loop, "    ") in text_of("agent/loop.py")


# --- The tables ---


def test_every_name_of_the_api_is_there():
    rows = re.findall(r"(?m)^\| `(\S+)` \| (.*) \|$", text_of("docs/library.md"))
    assert len(rows) > 10
    for module, names in rows:
        attrgetter(*re.findall("`(.*?)`", names))(import_module(module))


def test_every_check_and_every_field_of_a_domain_is_documented():
    assert [name for name in CHECK_FIELDS if f"`{name}`" not in text_of("docs/commands.md")] == []
    page = text_of("docs/domains.md")
    assert [
        name for name in vars(shop_domain()) if not re.search(rf"`{name}\b|{name}=", page)
    ] == []


# --- The links ---


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", BLOCK.sub("", text_of(page)))
    return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


def broken_links(page):
    deleted = [ROOT / folder for folder in OPTIONAL if not any((ROOT / folder).glob("*.*"))]
    prose = re.sub(r"`[^`\n]*`", "", BLOCK.sub("", text_of(page)))
    broken = []
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = (page.parent / file).resolve() if file else page
        if any(map(target.is_relative_to, deleted)):
            continue
        if not target.exists() or (anchor and anchor not in anchors(target)):
            broken.append(f"{file}#{anchor}")
    return broken


@pytest.mark.parametrize("page", sorted(PAGES), ids=lambda page: str(page.relative_to(ROOT)))
def test_every_link_leads_somewhere(page):
    assert broken_links(page) == []


def test_a_broken_link_is_found(tmp_path):
    page = tmp_path / "page.md"
    page.write_text("# A `b`\n[1](#a-b) [2](page.md#c) [3](gone.md)\n```sh\n# c\n```\n")
    assert broken_links(page) == ["page.md#c", "gone.md#"]
