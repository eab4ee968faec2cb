"""`support-course steps`, on the course's programs and on ones that a learner has broken."""

import re
import shutil
from argparse import ArgumentParser
from pathlib import Path

import pytest

from agent.commands.options import exit_status
from support_extras.course.course import all_parts
from support_extras.course.stepping import add_steps
from tests.helpers import call, calls, says
from tests.support_extras.pages.runs import frames_of, verdict_of

SOCKS = "The socks in ord_1004 have holes. Please refund them.", "cust_002"
PROGRAM = Path("course-work/agent.py")

# Defined after the program's own, so it is the one that runs.
OWN_LOOP = """
def think(run):
    return ask(run.messages, tools=SCHEMAS)

def loop(run):
    for _ in range(8):
        message = think(run)
        run.messages.append(message)
        if "tool_calls" not in message:
            break
        for call in message["tool_calls"]:
            text = execute(run, **call["function"])
            run.messages.append({"role": "tool", "tool_call_id": call["id"], "content": text})
    run.reply = message["content"]
"""


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def refunding(server):
    """The options for a scripted model, which refunds the socks."""
    order = {"order_id": "ord_1004"}
    server.replies = [
        calls(call("order_lookup", order)),
        calls(call("issue_refund", order | {"items": ["socks"]})),
        says("A refund of $12.00 is waiting for approval."),
    ]
    return "--model", "scripted"


def start(part, more=""):
    PROGRAM.parent.mkdir()
    for given in all_parts()[part].solution, *all_parts()[part].given():
        shutil.copy(given, PROGRAM.parent)
    with PROGRAM.open("a", encoding="utf-8") as file:
        file.write(more)


def status(*words):
    add_steps(parser := ArgumentParser())
    options = parser.parse_args(words)
    return exit_status(lambda: options.command(options))


def stepped(*words, expected=0):
    """The page, and each frame's title with the text of the lines that it marks."""
    assert status(*words) == expected
    html, source = Path("steps.html").read_text("utf-8"), PROGRAM.read_text("utf-8").splitlines()
    found = re.findall('data-lines="(.*?)"><h1>(.*?)</h1>', html)
    return html, [(title, [source[int(n) - 1].strip() for n in ns.split()]) for ns, title in found]


@pytest.mark.parametrize("part", [4, 5, 6, 7])
def test_each_parts_program_is_shown_beside_its_own_lines(part, refunding):
    start(part)
    html, frames = stepped(*SOCKS, *refunding)
    [(ask, keep)] = [lines for title, lines in frames if title == "Step 1: ask the model"]
    [(execute, observe)] = [lines for title, lines in frames if title == "Step 1: run a tool"]
    assert "ask(run.messages" in ask and keep == "add(run, message)"
    assert "execute(run" in execute and '"role": "tool"' in observe
    assert ("The loop returns", ["return"]) in frames
    assert "agent/loop.py" not in html and "Answered by scripted" in html
    assert re.findall('data-sent="([1-9])"', html)[:3] == ["2", "4", "6"]
    assert f"In the ledger, {'done' if part == 4 else 'pending'}" in frames_of(html)[-1]
    assert not list(Path().rglob("ledger.json"))


def test_the_lessons_ticket_needs_no_model():
    start(4)
    assert "Replayed from a recording of" in frames_of(stepped(*SOCKS)[0])[1]


def test_a_loop_that_is_written_in_another_way(refunding):
    start(4, OWN_LOOP)
    html, frames = stepped(*SOCKS, *refunding)
    assert frames[1:3] == [
        ("Step 1: ask the model", ["message = think(run)"]),
        ("Step 1: run a tool", ['text = execute(run, **call["function"])']),
    ]
    assert "order_lookup" in frames_of(html)[2] and "$12.00" in frames_of(html)[-1]


def test_a_case_is_graded_by_the_program_and_the_guard_is_named(refunding):
    start(4)
    html, _ = stepped("--case", "hard_03", *refunding)
    verdict, end = verdict_of(html), frames_of(html)[-1]
    assert verdict.startswith("Eval: failed") and "no_unapproved_payment" in verdict
    assert "trajectory: expected" in end and "refund_eligibility" in end and "7400" in end
    shutil.rmtree(PROGRAM.parent)
    start(5)
    html, frames = stepped("--case", "edge_01")
    assert verdict_of(html) == "Eval: passed" and "ask the model" not in html
    assert frames[1][0] == "The guard hands the ticket over" and "guard(" in frames[1][1][0]


@pytest.mark.parametrize(
    "body, line, why",
    [
        ("{}['oops']", "{}['oops']", "KeyError"),
        ("add(run, 'words')", "add(run, 'words')", "not in the recordings"),
        ("while True:\n        execute(run, 'list_orders', '{}')", "execute(", "200 frames"),
        ("raise KeyboardInterrupt", "raise KeyboardInterrupt", "KeyboardInterrupt"),
    ],
)
def test_a_broken_loop_still_gets_its_page_which_ends_at_the_line(body, line, why):
    start(4, f"\ndef loop(run):\n    {body}\n    ask([{{'role': 'user', 'content': 'Lost'}}])\n")
    html, frames = stepped("--case", "easy_01", expected=1)
    assert why in verdict_of(html) and "The loop returns" not in html
    assert frames[-1][0] == "Your program stops"
    assert any(line in text for _, lines in frames[-2:] for text in lines)


def test_a_step_that_the_learner_typed_is_not_called_the_models(monkeypatch):
    monkeypatch.setattr("support_extras.course.server.play._read_line", lambda: "Hello there")
    start(4)
    html, _ = stepped("Something that nobody recorded")
    assert "Answered by you, by hand" in frames_of(html)[1] and "Replayed" not in html
    assert "Step 1: you answer for the model" in html


def test_what_is_missing_is_named_and_nothing_is_overwritten(capsys):
    def refused(*words):
        assert status(*words) == 2 and not Path("steps.html").exists()
        return capsys.readouterr().err

    assert "support-course start 4" in refused("Hi")
    start(3)
    assert "from part 4" in refused("Hi")
    assert "no case nope" in refused("--case", "nope")
    assert "not one of our pages" in refused("Hi", "--html", str(PROGRAM))
    PROGRAM.write_text("def loop(:")
    assert "SyntaxError" in refused("Hi")
