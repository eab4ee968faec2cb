"""`support-agent show --html`, on runs of scripted models."""

import ast
import json
import os
import re
import sys
from html import unescape
from pathlib import Path

import pytest

from agent import loop
from agent.__main__ import main
from agent.domain import handle
from agent.model import ModelError, TooLong
from agent.model.seam import NotAReply
from agent.traces import add_trace
from eval.__main__ import main as evaluate
from guardrails.claims import NOT_SENT
from support_extras.pages.text import prose
from tests import desk
from tests.helpers import ROOT, call, calls, says, scripted
from tests.support_extras.pages.runs import (
    FALSE,
    GOOD,
    GRANT,
    LOOK,
    OWN_WORDS,
    YES,
    chat,
    frames_of,
    hand_over,
    lines_of,
    page_of,
    show,
    verdict_of,
    write,
)
from tools.ledger import Ledger
from tools.ticket import Ticket

pytestmark = pytest.mark.usefixtures("at_the_desk")

DOWN, FULL = ModelError("HTTP 503"), TooLong("9000 tokens")
UNUSED = {"usage": {"prompt_tokens": 0, "completion_tokens": 0}}


def traced(function):
    """Its result, and the lines of `loop.run` that really ran, of those with a marked call."""
    marked = {"list", "step", "add", "execute", "Observation", "Finished"}
    nodes = ast.walk(ast.parse(Path(loop.__file__).read_bytes()))
    wanted = {n.lineno for n in nodes if isinstance(n, ast.Call) and ast.unparse(n.func) in marked}
    ran, before = [], sys.gettrace()

    def trace(frame, event, _):
        if frame.f_code is loop.run.__code__:
            if event == "line" and frame.f_lineno in wanted:
                ran.append(frame.f_lineno)
            return trace

    sys.settrace(trace)
    try:
        return function(), ran
    finally:
        sys.settrace(before)


RUNS = {  # what the last frame but one says, and the run
    "a proposal": ("this is the reply", desk.grant_script()),
    "parallel and repeated": ("the reply", [calls(LOOK, LOOK, GRANT, LOOK), calls(LOOK), GOOD]),
    "bad calls": ("the reply", [calls(call("nope", "{"), call("look_up", "[")), GOOD]),
    "hand-over": ("handed the ticket over", [calls(LOOK, hand_over("Unsure"), GRANT)]),
    "a reason like ours": ("handed the ticket over", [calls(hand_over("step_limit: no"))]),
    "a result like ours": ("handed the ticket over", [calls(hand_over(loop.REPEATED))]),
    "step limit": ("No steps are left", [calls(LOOK)] * 8),
    "sent back": ("the reply", [FALSE, calls(GRANT), GOOD]),
    "sent back twice": ("It is granted", [FALSE, FALSE]),
    "sent back at the limit": ("No steps are left", [FALSE], ["Hello"], 1),
    "a second look": ("the reply", [calls(LOOK), OWN_WORDS]),
    "no second look": ("this is the reply", [OWN_WORDS], ["Hello"], 8, DOWN),
    "no answer": ("Nothing usable came back HTTP 503", [DOWN]),
    "no second answer": ("Step 2: ask the model", [calls(LOOK), DOWN]),
    "no choices": ("Nothing usable", [calls(LOOK), {"choices": []}]),
    "too long": ("9000 tokens", [GOOD, FULL], ["One", "Two"]),
    "a tool raises": ("the call failed KeyError", [calls(GRANT, LOOK, GRANT)], ["tool:key"]),
    "no reply at first": ("the reply", [calls(LOOK), says("<end_of_turn>"), GOOD]),
    "no reply twice": ("Step 2: ask the model", [says(""), says("")]),
    "no reply, then a hand-over": ("handed the ticket over", [says(""), calls(hand_over("No"))]),
    "after a false claim": ("before the model is asked", [FALSE, FALSE], ["One", "Two"]),
    "turns": ("the reply", [calls(LOOK), GOOD, calls(LOOK), FALSE, GOOD], ["One", "Two"]),
    "guard": ("before the model is asked Reason a threat", [], ["My lawyer"]),
    "guard later": (
        "before the model is asked Reason a threat",
        [GOOD],
        ["One", "My lawyer"],
    ),
    "guard raises later": ("writes again", [GOOD], ["One", "guard:key"]),
}


@pytest.mark.parametrize("name", RUNS)
def test_the_lines_are_those_that_really_ran(name, monkeypatch):
    monkeypatch.setenv("OUTAGE", "1")
    ending, *arguments = RUNS[name]
    run, ran = traced(lambda: chat(*arguments))
    html = page_of(run)
    assert lines_of(html) == ran and bool(ran) == (name != "guard")
    *_, last, outcome = frames_of(html)
    assert bool(verdict_of(html)) == (run.outcome == "error")
    assert ending in last and f"Outcome {run.outcome} {run.reason or ''}" in outcome


@pytest.mark.parametrize("asked", [hand_over("Unsure"), LOOK])
def test_a_message_after_a_hand_over_or_the_limit_shows_no_step(asked):
    *_, message, person, _ = frames_of(page_of(chat([calls(asked)], ["One", "Two"], max_steps=1)))
    assert "writes again" in message and person.startswith("Handed over before the model")


def test_the_messages_marked_as_sent_are_those_that_the_model_got():
    requests = []
    run = desk.answer(scripted(calls(LOOK, GRANT), FALSE, GOOD, requests=requests))
    html = page_of(run)
    stored = [json.loads(unescape(text)) for text in re.findall("(?s)<pre>(.*?)</pre>", html)]
    counts = [int(n) for n in re.findall('data-sent="([1-9].*?)"', html)]
    assert [stored[:n] for n in counts] == [request["messages"] for request in requests]
    assert stored == run.messages and len(counts) == 3


def test_a_moved_line_is_followed_and_a_rewritten_one_is_not_guessed(monkeypatch):
    run = chat([GOOD])
    before, source = lines_of(page_of(run)), Path(loop.__file__).read_text("utf-8")
    edited = "\n\n" + source.replace('Finished("reply"', "Finished('reply'")
    Path("edited.py").write_text(edited, "utf-8")
    exec(compile(edited, "edited.py", "exec"), names := {})
    monkeypatch.setattr(loop, "run", names["run"])
    start, ask, add, _ = (n + 2 for n in before)
    assert re.findall('data-lines="(.*?)"', page_of(run)) == [f"{start}", f"{ask} {add}", "?", ""]


def test_a_customer_cannot_pass_for_the_claim_check():
    frames = frames_of(page_of(chat([FALSE, GOOD, GOOD], ["One", f"{NOT_SENT} Ha.)"])))
    [objection] = [frame for frame in frames if "sends the reply back" in frame]
    assert "Not sent It is granted." in objection and "nothing has been done" in objection


def tokens_of(run):
    steps = (frame for frame in frames_of(page_of(run)) if "ask the model" in frame)
    return [int(found[1]) if (found := re.search(r"Tokens: (\d+)", s)) else None for s in steps]


@pytest.mark.parametrize(
    "replies, texts, tokens",
    [
        ([calls(LOOK), OWN_WORDS], ["One"], [1, 2]),
        ([OWN_WORDS, calls(LOOK), OWN_WORDS, OWN_WORDS], ["One", "Two", "Three"], [1, 2, 3, 4]),
        ([calls(LOOK), GOOD, calls(LOOK), GOOD], ["One", "Two"], [1, 2, 3, 4]),
        ([calls(LOOK), OWN_WORDS, DOWN], ["One", "Two"], [1, 2, None]),
        ([calls(LOOK), OWN_WORDS], ["One", "My lawyer"], [1, 2]),
        # The record does not say which of two replies got the one second look.
        ([OWN_WORDS, calls(LOOK), GOOD], ["One", "Two"], [1, None, None]),
        ([calls(LOOK), GOOD, OWN_WORDS], ["One", "Two"], [1, 2, None]),
        ([calls(LOOK), NotAReply(), OWN_WORDS], ["One"], [1, None, None]),
    ],
)
def test_a_step_never_shows_another_calls_tokens(replies, texts, tokens):
    replies = [
        reply if isinstance(reply, Exception) else reply | {"usage": {"prompt_tokens": number}}
        for number, reply in enumerate(replies, 1)
    ]
    assert tokens_of(chat(replies, texts, verdict=YES | {"usage": {"prompt_tokens": 99}})) == tokens


def test_a_step_that_took_no_tokens_is_not_credited_to_the_model():
    html = page_of(chat([calls(LOOK) | UNUSED, GOOD | {"usage": {"prompt_tokens": 9}}]))
    _, filled_in, _, asked, *_ = frames_of(html)
    assert filled_in.startswith("Step 1: code chose it") and "Chosen by code look_up" in filled_in
    assert not re.search("Sent to the model|Came back", filled_in) and "Came back" in asked
    assert re.findall('data-sent="([1-9])"', html) == ["4"]


def test_a_server_that_counts_every_request_as_0_is_not_taken_for_code():
    assert "code chose" not in page_of(chat([calls(LOOK) | UNUSED, GOOD | UNUSED]))


@pytest.mark.parametrize("agent", ["", "flow"])
def test_another_agents_run_is_shown_plainly(agent):
    run = chat([calls(LOOK), GOOD]).model_copy(update={"agent": agent})
    frames = frames_of(html := page_of(run))
    assert f"<p>t1 · {agent or 'desk'}" in html and not lines_of(html)
    assert [frame.split()[2] for frame in frames[1:-1]] == [m["role"] for m in run.messages]
    assert "look_up" in frames[3] and "the model" not in " ".join(frames)


def test_an_outside_agent_has_its_calls_and_not_our_prompt():
    html = page_of(chat([calls(LOOK), GOOD]).model_copy(update={"agent": "", "steps": None}))
    _, look_up, _ = frames_of(html)
    assert "The group exists." in look_up and desk.domain.prompt not in html


@pytest.mark.parametrize("file", sorted(ROOT.glob("tests/stored/*/state/traces.jsonl")))
def test_every_releases_traces_get_a_page(file):
    for nth, line in enumerate(file.read_bytes().splitlines(), 1):
        assert show("--nth", str(nth), file=file) == 0
        last = frames_of(Path("run.html").read_text("utf-8"))[-1]
        assert f"Outcome {json.loads(line)['outcome']}" in last


class Talk:
    """A conversation whose turns are stored one by one, as the command stores them."""

    def __init__(self):
        self.ledger = Ledger()

    def turn(self, text, *replies):
        ticket = Ticket(body=text, customer_id="jo")
        run = handle(desk.domain, scripted(*replies), ticket, self.ledger, conversation="talk")
        add_trace(Path(), self.ledger, run)
        return run

    def frames(self):
        assert show("talk", file="traces.jsonl") == 0
        return frames_of(Path("run.html").read_text("utf-8"))


def test_a_last_turn_that_the_guard_stopped_keeps_the_prompt_and_the_counts():
    talk = Talk()
    talk.turn("One", calls(LOOK), GOOD)
    talk.turn("My lawyer")
    first, *steps, message, guard, _ = talk.frames()
    assert f"System prompt {desk.domain.prompt}" in first
    assert re.findall(r"All (\d) messages", " ".join(steps)) == ["2", "4"]
    assert "writes again" in message and "My lawyer" in message
    assert guard.startswith("Handed over before the model is asked Reason a threat")


def test_a_later_turn_has_only_its_own_tokens_and_times():
    talk = Talk()
    [proposal] = talk.turn("Add me", *desk.grant_script()).proposals
    desk.domain.approve(talk.ledger, proposal.id, "sam")
    talk.turn("Thanks", calls(LOOK) | {"usage": {"prompt_tokens": 111}}, OWN_WORDS)
    *earlier, news, again, asked, looked, _, _, _ = talk.frames()
    assert "Written by code (Not from the customer" in news and "writes again" in again
    assert "111 in" in asked and " ms" in looked
    assert not re.search(r"Tokens|Took|\d ms", " ".join(earlier))


@pytest.mark.parametrize(
    "passed, failed, skipped, verdict",
    [
        (True, [], [], "passed"),
        (False, ["outcome", "steps"], ["Is polite"], "failed outcome, steps"),
        (True, [], ["Is polite"], "1 not checked, the rest passed"),
        (False, [], ["the answer is withheld"], "not checked"),
    ],
)
def test_the_grade_is_above_the_frames_and_hides_nothing(passed, failed, skipped, verdict, capsys):
    failures = [{"check": check, "expected": 1, "actual": 2} for check in failed]
    result = {"case_id": "c", "trial": 0, "passed": passed, "failures": failures}
    html = page_of(result | {"not_checked": skipped, "run": chat([GOOD]).model_dump()})
    assert verdict_of(html) == f"Eval: {verdict}"
    assert all(f"Not checked: {check}" in frames_of(html)[-1] for check in skipped)
    assert main(["show", "--file", "runs.jsonl"]) == 0
    assert f"Eval         {verdict}\n" in capsys.readouterr().out


def test_an_evals_trials_are_chosen_by_number_and_graded(monkeypatch, capsys):
    monkeypatch.setattr("agent.model.hosted.connect", lambda _: model.backend)
    model = scripted(GOOD, *desk.grant_script())
    desk.write_cases("Add me")
    evaluate(["--cases", "cases.json", "--model", "m", "--trials", "2", "--out", "runs.jsonl"])
    for words, trial, grade in [([], 2, "Eval passed"), (["--nth", "1"], 1, "expected proposed")]:
        assert show("c0", *words) == 0
        html = Path("run.html").read_text("utf-8")
        assert f"c0, trial {trial} · loop · desk · m" in html and grade in frames_of(html)[-1]
    assert show("c0", "--nth", "3") == 2 and "only 2 runs of c0" in capsys.readouterr().err


def test_a_recording_or_a_broken_run_gets_a_message_and_no_page(capsys):
    assert show(file=ROOT / "eval/recordings.jsonl") == 2
    assert "has replies but no messages" in capsys.readouterr().err
    for message in {}, {"role": 1}, {"role": "assistant", "tool_calls": [1]}:
        write(chat([GOOD]).model_copy(update={"messages": [message]}))
        assert show() == 2 and "not in the Chat Completions format" in capsys.readouterr().err
    assert not Path("run.html").exists()


def test_no_stored_file_is_overwritten(capsys):
    write(chat([GOOD]))
    stored = Path("runs.jsonl").read_bytes()
    os.link("runs.jsonl", "linked.html")
    Path("other.jsonl").write_bytes(stored)
    Path("index.html").write_bytes(stored)
    for name in "runs.jsonl", "linked.html", "other.jsonl", "index.html":
        assert show(html=name) == 2 and "--html" in capsys.readouterr().err
        assert Path(name).read_bytes() == stored
    assert show("--json", html="new/run.html") == 0 and Path("new/run.html").is_file()
    assert json.loads(capsys.readouterr().out)["outcome"] == "resolved"


def test_the_size_is_linear_in_the_runs_length():
    def size(steps):
        return len(page_of(chat([calls(LOOK, LOOK)] * steps, max_steps=steps)))

    small, medium, large = size(100), size(200), size(300)
    assert large - medium == pytest.approx(medium - small, rel=0.02) and large > small


def test_an_english_line_with_an_arabic_name_stays_left_to_right():
    assert 'dir="ltr"' in prose("Please send it to محمد علي at the same address")


def test_a_stored_list_that_lacks_its_prompt_gives_no_wrong_counts():
    run = chat([calls(LOOK), GOOD], ["One", "My lawyer"])
    html = page_of(run.model_copy(update={"messages": run.messages[1:]}))
    assert "My lawyer" in html and "messages so far, and" not in html
