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
from agent.domain import handle
from agent.model import ModelError, TooLong
from agent.run import Answer, finish
from guardrails.claims import NOT_SENT
from agent.__main__ import main
from eval.__main__ import main as evaluate
from tests import desk
from tests.helpers import ROOT, call, calls, says, scripted, use
from tests.support_extras.pages.runs import (
    FALSE,
    GOOD,
    GRANT,
    LOOK,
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

pytestmark = pytest.mark.usefixtures("at_the_desk")

DOWN, FULL = ModelError("HTTP 503"), TooLong("9000 tokens")
UNUSED = {"usage": {"prompt_tokens": 0, "completion_tokens": 0}}
EMBEDDED = "SmolLM3-3B-Q4_0"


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
    "a promise": ("the reply", [says("I will escalate this.")]),
    "no answer": ("Nothing usable came back HTTP 503", [DOWN]),
    "no second answer": ("Step 2: ask the model", [calls(LOOK), DOWN]),
    "no choices": ("Nothing usable", [calls(LOOK), {"choices": []}]),
    "too long": ("9000 tokens", [GOOD, FULL], ["One", "Two"]),
    "a tool raises": ("look_up raised KeyError", [calls(GRANT, LOOK, GRANT)], ["tool:key"]),
    "no reply at first": ("the reply", [calls(LOOK), says("<end_of_turn>"), GOOD]),
    "no reply twice": ("Step 2: ask the model", [says(""), says("")]),
    "no reply, then a hand-over": ("handed the ticket over", [says(""), calls(hand_over("No"))]),
    "after a false claim": ("goes to a person", [FALSE, FALSE], ["One", "Two"]),
    "turns": ("the reply", [calls(LOOK), GOOD, calls(LOOK), FALSE, GOOD], ["One", "Two"]),
    "guard": ("The guard hands the ticket over Reason a threat", [], ["My lawyer"]),
    "guard later": (
        "The guard hands the ticket over Reason a threat",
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
    assert ("The guard hands" in html) == (name in ("guard", "guard later"))
    assert bool(verdict_of(html)) == (run.outcome == "error")
    assert ending in last and f"Outcome {run.outcome} {run.reason or ''}" in outcome


@pytest.mark.parametrize("asked", [hand_over("Unsure"), LOOK])
def test_a_message_after_a_hand_over_or_the_limit_is_not_put_down_to_the_guard(asked):
    *_, message, person, _ = frames_of(page_of(chat([calls(asked)], ["One", "Two"], max_steps=1)))
    assert "writes again" in message and person.startswith("The message goes to a person")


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


def test_usage_goes_with_its_own_step_and_a_starters_trace_needs_none():
    counted = GOOD | {"usage": {"prompt_tokens": 1234}, "replayed": True}
    run = handle(desk.domain, scripted(counted), desk.TICKET, history=chat([GOOD]).messages)
    earlier, later = (frame for frame in frames_of(page_of(run)) if "ask the model" in frame)
    assert "Tokens" not in earlier and "Tokens: 1,234 in Replayed" in later
    run, ran = traced(lambda: chat([calls(hand_over("Unsure"))]))
    assert lines_of(page_of(run.model_dump(exclude={"usage"}))) == ran


def test_a_step_that_took_no_tokens_is_not_credited_to_the_model(capsys):
    html = page_of(chat([calls(LOOK) | UNUSED, GOOD]))
    _, filled_in, _, asked, *_ = frames_of(html)
    assert filled_in.startswith("Step 1: code chose it") and "Chosen by code look_up" in filled_in
    assert not re.search("Sent to the model|Came back", filled_in) and "Came back" in asked
    assert re.findall('data-sent="([1-9])"', html) == ["4"]
    assert main(["show", "--file", "runs.jsonl"]) == 0
    assert re.search("Code +chose the next step.*\nAction +look_up", capsys.readouterr().out)


def test_a_server_that_counts_every_request_as_0_is_not_taken_for_code():
    assert "code chose" not in page_of(chat([calls(LOOK) | UNUSED, GOOD | UNUSED]))


@pytest.mark.parametrize(
    "agent, domain, manifest, first, name",
    [
        ("flow", "shop", None, {}, "scripted flow"),
        ("loop", "shop", {"model": EMBEDDED, "agent": "loop"}, {}, "loop"),
        ("", "shop", {"model": EMBEDDED}, {}, "scripted flow"),
        ("", "shop", {"model": "hosted"}, {}, "loop"),
        ("", "rooms", {"model": EMBEDDED}, {}, "loop"),
        ("", "shop", None, UNUSED, "scripted flow"),
        ("", "shop", None, {}, "an earlier release"),
        ("", "", {"model": EMBEDDED, "settings": {"harness": "state"}}, {}, "narrowed loop"),
        ("", "", {"model": EMBEDDED, "settings": {"harness": "bare"}}, {}, "loop"),
        ("", "shop", {"model": "theirs.py:answer", "settings": {"AGENT_MODEL": None}}, {}, None),
    ],
)
def test_the_agent_is_named_even_where_the_file_does_not_say(agent, domain, manifest, first, name):
    run = chat([calls(LOOK) | first, GOOD]).model_copy(update={"agent": agent, "domain": domain})
    frames = frames_of(html := page_of({"manifest": manifest or {}}, run))
    assert f"<p>t1 · {name or domain}" in html
    assert (f"Agent: {name}" in frames[0]) == (name not in ("loop", None))
    credited = "Came back" in frames[3] and "fixed sentences" not in frames[4]
    assert credited == (name != "scripted flow")


def test_a_later_turn_keeps_its_calls_and_its_guard_apart_from_the_earlier_ones():
    history = chat([calls(LOOK), GOOD]).messages
    run = handle(desk.domain, scripted(calls(LOOK), GOOD), desk.TICKET, history=history)
    timed = [" ms" in frame for frame in frames_of(page_of(run)) if "run a tool" in frame]
    assert timed == [False, True]
    threat = desk.TICKET.model_copy(update={"body": "My lawyer"})
    run = handle(desk.domain, scripted(), threat, history=history)
    *_, message, guard, _ = frames_of(page_of(run))
    assert "writes again" in message and "My lawyer" in message and "The guard hands" in guard


def test_a_conversation_with_a_decision_and_a_retry_is_found_by_its_id(capsys):
    def turn(text, *replies):
        ticket = desk.TICKET.model_copy(update={"body": text})
        return handle(desk.domain, scripted(*replies), ticket, ledger, conversation="talk")

    ledger = Ledger()
    [proposal] = turn("Add me", *desk.grant_script()).proposals
    desk.domain.approve(ledger, proposal.id, "sam")
    tokens = [{"usage": {"prompt_tokens": count}} for count in (111, 222)]
    write(turn("Thanks", says("") | tokens[0], says("You are welcome.") | tokens[1]), chat([GOOD]))
    assert show("talk") == 0
    news, again, lost, told, asked, *_ = frames_of(Path("run.html").read_text("utf-8"))[-7:]
    assert "Written by code (Not from the customer" in news and "writes again" in again
    assert "111 in" in lost and "Nothing usable" in lost and "try again" in told
    assert "222 in" in asked
    assert main(["show", "talk", "--file", "runs.jsonl"]) == 0
    labels = [line.split()[0] for line in capsys.readouterr().out.splitlines()]
    assert "Reply Decision You Objection Reply" in " ".join(labels)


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


def test_a_run_with_no_messages_says_why_and_shows_no_line():
    html = page_of(desk.answer(scripted(), desk.TICKET.model_copy(update={"body": "My lawyer"})))
    _, guard, outcome = frames_of(html)
    assert "The model was not asked" in guard and "a threat" in outcome and not lines_of(html)
    use(gate := desk.open_gate(), "look_up", group="finance")
    html = page_of(finish(gate, Answer(reply="Yes.")))
    ticket, look_up, _ = frames_of(html)
    assert "stores none" in ticket and "The group exists." in look_up and not lines_of(html)


def test_tau_bench_has_a_greeting_and_a_loop_of_its_own():
    run = chat([GOOD])
    run.messages.insert(1, {"role": "assistant", "content": "Hi!"})
    html = page_of({"manifest": {"settings": {"suite": "tau"}}}, run)
    assert "All 3 messages" in frames_of(html)[1] and "own loop" in html and not lines_of(html)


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


def test_runs_of_release_0_1s_agent(monkeypatch):
    monkeypatch.delenv("AGENT_DOMAIN")
    assert evaluate(["--model", "SmolLM2-1.7B-Instruct-Q8_0", "--out", "runs.jsonl"]) == 0
    for nth, line in enumerate(Path("runs.jsonl").read_bytes().splitlines()[1:], 1):
        assert show("--nth", str(nth)) == 0
        run, html = json.loads(line)["run"], Path("run.html").read_text("utf-8")
        assert html.count(": ask the model") + html.count(": code chose it") == run["steps"]
        assert html.count(": run a tool") == len(run["calls"])
        assert "· narrowed loop ·" in html


def test_a_recording_or_a_broken_run_gets_a_message_and_no_page(capsys):
    assert show(file=ROOT / "support_extras/released/recordings.jsonl") == 2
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
