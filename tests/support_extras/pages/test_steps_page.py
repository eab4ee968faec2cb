"""`support-agent show --html`, on runs of scripted models."""

import ast
import json
import os
import re
import sys
from dataclasses import replace
from html import unescape
from pathlib import Path

import pytest

from agent import loop
from agent.conversation import Conversation
from agent.domain import handle
from agent.model import Model, ModelError, TooLong
from agent.run import Answer, finish
from guardrails.claims import NOT_SENT
from support_extras.commands import main
from support_extras.evals.cli import main as evaluate
from tests import desk
from tests.browser import opened
from tests.helpers import ROOT, call, calls, says, scripted, use
from tools.ledger import Ledger

pytestmark = pytest.mark.usefixtures("at_the_desk")

MARKUP = '"></script><script>document.title="ran"</script><img src=x><!--\u202e\x1b'
AS_TEXT = MARKUP.replace("\u202e", r"\u202e").replace("\x1b", r"\x1b")
LOOK, GRANT = call("look_up", desk.FINANCE), call("grant_access", desk.FINANCE)
GOOD, FALSE = says(desk.GOOD_REPLY), says("It is granted.")
DOWN, FULL = ModelError("HTTP 503"), TooLong("9000 tokens")


def hand_over(reason):
    return call("escalate_to_human", {"reason": reason})


def chat(replies, texts=("Hello",), max_steps=8):
    left = iter(replies)

    def backend(request):
        if isinstance(reply := next(left), Exception):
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


def traced(function):
    """Its result, and the lines of `loop.run` that really ran, of those with a marked call."""
    marked = {"list", "step", "add", "execute", "Observation", "Finished"}
    nodes = ast.walk(ast.parse(Path(loop.__file__).read_bytes()))
    wanted = {n.lineno for n in nodes if isinstance(n, ast.Call) and ast.unparse(n.func) in marked}
    ran, before = [], sys.gettrace()

    def trace(frame, event, _):
        if frame.f_code is loop.run.__code__:
            ran.extend([frame.f_lineno] * (event == "line" and frame.f_lineno in wanted))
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
    "turns": ("the reply", [calls(LOOK), GOOD, calls(LOOK), FALSE, GOOD], ["One", "Two"]),
    "guard": ("The ticket arrives", [], ["My lawyer"]),
    "guard later": ("writes again", [GOOD], ["One", "My lawyer"]),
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
    assert ending in last and f"Outcome {run.outcome} {run.reason or ''}" in outcome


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


def test_a_step_that_took_no_tokens_is_not_credited_to_the_model():
    unused = {"usage": {"prompt_tokens": 0, "completion_tokens": 0}}
    frames = frames_of(page_of(chat([calls(LOOK) | unused, GOOD])))
    assert ["code fills it in" in frame for frame in frames if "ask the" in frame] == [True, False]


def test_a_run_with_no_messages_says_why_and_shows_no_line():
    html = page_of(desk.answer(scripted(), desk.TICKET.model_copy(update={"body": "My lawyer"})))
    ticket, outcome = frames_of(html)
    assert "before the model was asked" in ticket and "a threat" in outcome and not lines_of(html)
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
        assert f"c0, trial {trial} · desk · m" in html and grade in frames_of(html)[-1]
    assert show("c0", "--nth", "3") == 2 and "only 2 runs of c0" in capsys.readouterr().err


def test_results_that_release_0_1_stored():
    file = ROOT / "parts/08_reliability/experiment/bare-kept.jsonl"
    if not file.exists():
        pytest.skip("the course has been deleted")
    for nth, line in enumerate(file.read_bytes().splitlines()[1:22], 1):
        assert show("--nth", str(nth), file=file) == 0
        run, html = json.loads(line)["run"], Path("run.html").read_text("utf-8")
        assert html.count(": ask the model") == run["steps"]
        assert html.count(": run a tool") == len(run["calls"])


def test_a_recording_or_a_broken_run_gets_a_message_and_no_page(capsys):
    assert show(file=ROOT / "support_extras/released/recordings.jsonl") == 2
    assert "has replies but no messages" in capsys.readouterr().err
    for message in {}, {"role": 1}, {"role": "assistant", "tool_calls": [1]}:
        write(chat([GOOD]).model_copy(update={"messages": [message]}))
        assert show() == 2 and "not in the format" in capsys.readouterr().err
    assert not Path("run.html").exists()


def test_no_stored_file_is_overwritten(capsys):
    write(chat([GOOD]))
    stored = Path("runs.jsonl").read_bytes()
    os.link("runs.jsonl", "linked.html")
    Path("other.jsonl").write_bytes(stored)
    for name in "runs.jsonl", "linked.html", "other.jsonl":
        assert show(html=name) == 2 and "--html" in capsys.readouterr().err
        assert Path(name).read_bytes() == stored
    assert show("--json", html="new/run.html") == 0 and Path("new/run.html").is_file()
    assert json.loads(capsys.readouterr().out)["outcome"] == "resolved"


def test_the_size_is_linear_in_the_runs_length():
    def size(steps):
        return len(page_of(chat([calls(LOOK, LOOK)] * steps, max_steps=steps)))

    small, medium, large = size(100), size(200), size(300)
    assert large - medium == pytest.approx(medium - small, rel=0.02) and large > small


def test_in_a_browser_keys_and_buttons_step_through_it():
    page_of(chat(desk.grant_script()))
    with opened(Path("run.html")) as page:
        title, messages = page.locator("h1:visible"), page.locator("details:visible")
        assert (title.inner_text(), messages.count()) == ("The ticket arrives", 2)
        keys = "ArrowLeft ArrowRight PageDown Space ArrowDown ArrowUp PageUp End PageDown Home"
        for key, place in zip(keys.split(), [1, 2, 3, 4, 5, 4, 3, 8, 8, 1], strict=True):
            page.keyboard.press(key)
            assert page.locator("output").inner_text() == f"{place} / 8"
        page.get_by_role("button", name="Next").click()
        page.keyboard.press("Space")  # on the button, this is one move and not two
        page.reload()
        assert (title.inner_text(), messages.count()) == ("Step 1: run a tool", 4)
        assert "The group exists." in page.locator("article:visible").inner_text()
        number, text = page.locator(".running").inner_text().split(maxsplit=1)
        source = Path(loop.__file__).read_text("utf-8").splitlines()
        assert text == source[int(number) - 1].strip() == "observation = execute(name, arguments)"
        page.get_by_role("button", name="Back").click()
        assert page.locator(".sent").count() == 2
        messages.last.click()
        assert json.loads(page.locator("pre:visible").inner_text())["tool_calls"] == [LOOK]
        page.get_by_role("button", name="What is not stored").click()
        assert page.get_by_text("the tools' schemas, the parameters").is_visible()

        def paper():
            return page.evaluate("getComputedStyle(document.body).backgroundColor")

        light = paper()
        page.keyboard.press("Escape")
        page.get_by_role("button", name="Light / dark").click()
        dark = paper()
        page.emulate_media(color_scheme="dark")
        assert paper() == light != dark


IN_VIEW = """() => {
  const box = (query) => document.querySelector(query).getBoundingClientRect();
  const within = (inner, outer) => inner.top >= outer.top - 1 && inner.bottom <= outer.bottom + 1;
  return document.documentElement.scrollWidth <= innerWidth
    && within(box("#next"), {top: 0, bottom: innerHeight})
    && (!document.querySelector(".running") || within(box(".running"), box("#loop .pane")));
}"""


@pytest.mark.parametrize("width, height", [(1280, 720), (360, 640)])
def test_in_a_browser_any_text_stays_text_and_in_its_place(width, height):
    text = MARKUP + "w" * 3000
    asks = calls(call(text, text, text), hand_over(text), reasoning_content=text, content=text)
    run = chat([says(MARKUP), asks], [text, text]).model_copy(update={"ticket_id": text})
    run.messages.insert(1, {"role": text, text: "half an emoji: \ud83d"})
    assert not re.search("[\u202e\x1b]", page_of(run.model_dump()))
    with opened(Path("run.html")) as page:
        page.set_viewport_size({"width": width, "height": height})
        for _ in range(page.locator("article").count()):
            assert AS_TEXT in page.locator("article:visible").inner_text()
            assert page.evaluate(IN_VIEW)
            page.keyboard.press("PageDown")
        assert page.title().startswith(f"Steps of {AS_TEXT}")
        assert page.locator("script, img").count() == 1


def test_in_a_browser_the_policy_would_stop_a_script_that_got_in():
    intruder = '<script>document.title = "ran"</script><nav>'
    Path("run.html").write_text(page_of(chat([GOOD])).replace("<nav>", intruder), "utf-8")
    with opened(Path("run.html"), complaints=1) as page:
        assert page.title() == "Steps of t1" and page.locator("h1:visible").count() == 1
