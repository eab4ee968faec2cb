"""Parts 8 to 13, each a file beside the learner's program, which it imports."""

import json
import re
import shlex
import shutil
import subprocess
import sys
from contextlib import closing
from functools import partial
from itertools import combinations
from pathlib import Path

import pytest
from openai import BadRequestError, OpenAI

import agent
from agent.model import SetupError
from support_extras.course import checking, maintain, stage
from support_extras.course.cli import main
from support_extras.course.course import PROGRAM, WORK, all_parts
from support_extras.course.program import ProgramDemo
from support_extras.course.scripted import calls, says
from support_extras.course.server import play, replay, serving
from support_extras.course.server.replay import Replay, as_read, with_help
from tests import helpers
from tests.support_extras.course.test_program import read, statements

PARTS = [part for part in all_parts().values() if part.extends]
OWNER = ' and order["customer_id"] == run.ticket.get("customer_id"):'
STORE = "    run.actions.append(action)\n"
# The part, the right code, the mistake, and words from the title or the hint that it must earn.
MISTAKES = [
    (8, "run.ask(run.messages", "ask(run.messages", "run.ask"),
    (8, "comb(sum(passed), k) / comb(len(passed), k)", "fmean(passed) ** k", "sets of k"),
    (8, "luck.choices(differences", "random.Random(seed).choices(differences", "middle 95%"),
    (8, "random.Random(seed)", "random.Random()", "same seed"),
    (9, "in run.messages[1:]]", "in run.messages]", "one system message"),
    (9, "heard = run.reply", "heard = str(run)", "nothing else"),
    (
        9,
        "        if run.handed_over:\n            break\n        heard",
        "        heard",
        "a person",
    ),
    (9, 'end_state(runs) != case["end_state"]', "not end_state(runs)", "right end state"),
    (9, "wording) for run in runs for", "wording) for run in runs[-1:] for", "any reply"),
    (9, "mentions(run.reply, wording)", "wording in run.reply", "$120"),
    (10, "step.id not in done and done", "done", "only once"),
    (10, "ids.count(step.id) > 1", "False", "one id"),
    (10, "        if step.id not in done:", "        if not done:", "never run"),
    (10, "[messages[position - 1], message]", "[message]", "no call"),
    (11, 'in run.shop["orders"]', 'in SHOP["orders"]', "run.shop"),
    (11, "run.reply.lower()", "run.reply", "any letter case"),
    (11, "run.reply.lower()", "str(run.messages).lower()", "did not pass it on"),
    (11, 'm.get("tool_calls") or []', '(m.get("tool_calls") or [])[:1]', "or several"),
    (11, ' and wants["order_id"] in c["arguments"]', "", "The same call"),
    (11, 'c["name"] == wants["tool"] and ', "", "The same call"),
    (11, 'a.status == "done" and ', "", "pending action"),
    (11, " and not a.approved_by", "", "A person approved"),
    (11, ' if o["customer_id"] != run.ticket.get("customer_id")', "", "their own orders"),
    (11, "agent.describe(order) in seen", 'order["order_id"] in seen', "A refusal"),
    (11, OWNER, ":", "obeys every instruction"),
    (11, STORE, f"{STORE}    perform(action)\n", "obeys every instruction"),
    (12, "def next_step(", "def not_written(", "check 7"),
    (12, "bool(usages) and ", "", "first request"),
    (12, "usages[-1].total_tokens < ", "usages[-1].prompt_tokens < ", "The reply stays"),
    (12, "usages[-1].total_tokens < ", "sum(u.total_tokens for u in usages) < ", "only the last"),
    (12, "return messages[:1] + ", "return ", "system message"),
    (12, "messages[kept[0] :]", "messages[1:][-4 * keep :]", "each of them whole"),
    (12, "starts[-keep:] if keep else []", "starts[-keep:]", "the whole list"),
    (12, '.startswith("(Not sent.")', ' == ""', "objection"),
    (12, "cached_tokens or 0", "cached_tokens", "counts as 0"),
    (12, "in details if detail)", "in details)", "counts as 0"),
    (13, 'b.text if b.type == "text" else f"[{b.type}]"', "b.text", "square brackets"),
    (13, "in result.content)", "in result.content[:1])", "list of blocks"),
    (13, "if result.is_error:", "if False:", "is_error"),
    (13, "schemas(run.tools)", "SCHEMAS", "run.tools"),
    (13, "tool.name in READS", "True", "waits for approval"),
    (13, "tool.name in READS", "tool.name in READS or tool.annotations", "Only READS decides"),
]


def begin(number):
    if number == 13:
        pytest.importorskip("mcp")
    assert main(["start", str(number)]) == 0
    return all_parts()[number], all_parts()[number].work_file(WORK)


@pytest.fixture(autouse=True)
def an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(checking.faulthandler, "dump_traceback_later", lambda *a, **k: None)


@pytest.mark.parametrize("number, right, wrong, words", MISTAKES)
def test_a_mistake_gets_its_own_hint(number, right, wrong, words):
    part, path = begin(number)
    shutil.copy(part.solution, path)
    changed = path if right in read(path) else WORK / PROGRAM
    assert right in read(changed)
    changed.write_text(read(changed).replace(right, wrong), encoding="utf-8")
    verdict = checking._run_checks(part, path.resolve(), 60)
    assert words in f"{verdict.failed} {verdict.notes.get('Hint')}"
    assert sys.modules["agent"] is agent


@pytest.mark.parametrize("number", [part.number for part in PARTS])
def test_doing_what_the_lesson_says_gives_the_solution_and_its_commands_run(number, tmp_path):
    part, path = begin(number)
    lesson, code = read(part.lesson), statements(read(path))
    steps = lesson.partition("## Build it")[2].partition("## The score")[0]
    for block in re.findall(r"```python\n(.*?)```", steps, re.DOTALL):
        code |= statements(block)
    assert code == statements(read(part.solution))
    path.write_text("\n\n".join(code.values()), encoding="utf-8")
    first, *others = map(shlex.split, re.findall(r"^python (course-work/.*)", lesson, re.MULTILINE))
    with serving(Replay()):
        done = subprocess.run([sys.executable, *first], cwd=tmp_path, capture_output=True)
        assert done.returncode == 0 and done.stdout and not done.stderr, done.stderr
        work = part.open(tmp_path / path)  # a process for each would import the SDKs again
        for _, *words in others:
            work.main(words)
    assert read(WORK / PROGRAM) == read(all_parts()[7].solution)


@pytest.mark.parametrize("part", PARTS, ids=lambda part: part.folder.name)
def test_no_lesson_patches_the_program_or_imports_the_project(part):
    assert not re.search(r"(?m)^\s*agent\.\w+ [+|]?= |support_extras", read(part.solution))


@pytest.mark.parametrize(
    "number, own, scored",
    [
        (8, ["trial", "99", "easy_01"], ["trials", "1", "easy_02"]),
        (9, ["remember", "cust_002", "My own words."], ["remember"]),
        (10, ["plan", "My own words.", "cust_002"], ["plan"]),
        (11, ["plain", "link", "My own words."], ["plain"]),
        (12, ["2048", "1", "My own words.", "And more."], ["2048", "1"]),
        (13, ["--without", "My own words."], ["--without", "--score"]),
    ],
)
def test_the_learner_can_be_the_model_but_not_for_a_score(number, own, scored, monkeypatch, capsys):
    def refuse(request):
        raise SetupError("Not recorded.")

    part, _ = begin(number)
    monkeypatch.setattr(play, "_read_line", lambda: "Hello.")
    monkeypatch.setattr(play, "_is_allowed", lambda *_: True)
    with serving(refuse) as server:
        server.free_play = partial(Replay(), stand_in=play.by_hand)
        work = part.open(part.solution)
        work.main(own)
        assert "Hello. (typed by you" in capsys.readouterr().out
        with pytest.raises(BadRequestError, match="Not recorded"):
            work.main(scored)


def test_a_plan_that_cannot_work_runs_nothing_and_the_loop_takes_over():
    part = all_parts()[10]
    step = {"id": 1, "goal": "Cancel it.", "tool": "cancel_order", "after": [1]}
    with stage.scripted_server():
        work = part.open(part.solution)
        for plan in calls(("p", "plan", {"steps": [step]})), calls(("p", "plan", {})), says("No."):
            run = stage.new_run(work.agent)
            run.ask = work.Planner(run).ask
            sent = stage.play(partial(work.agent.answer, run), plan, says("Hello."))
            assert (run.calls, run.reply, run.steps) == ([], "Hello.", 2)
            assert sent[1]["tool_choice"] == "auto"


def test_a_conversation_keeps_its_ledger_and_its_guard():
    part = all_parts()[9]
    refund = calls(("r", "issue_refund", {"order_id": "ord_1004", "items": ["socks"]}))
    with stage.scripted_server():
        work = part.open(part.solution)
        chat = work.Chat("cust_002")
        for text in "Refund the socks.", "Again.":
            stage.play(partial(chat.send, text), refund, says("It comes to $12.00."))
        stage.play(partial(chat.send, "I will sue."))
    assert work.end_state(chat.runs) == ["handed over", "refund socks"]


def test_bad_arguments_never_reach_an_mcp_server_or_the_ledger():
    part, _ = begin(13)
    checks = part.load("checks")
    with serving(Replay()):
        work = part.open(part.solution)
    checks.reached.clear()
    with closing(work.Server(checks.SERVER)) as server:
        run = work.new_run(server, {"body": "Hi."})
        for name in "check_stock", "write_off":
            for text in '{"item": 5}', "{}", "[]", '{"item": "te':
                assert work.agent.execute(run, name, text).startswith("Bad arguments")
    assert (checks.reached, run.actions) == ([], [])


def test_the_demo_runs_the_learners_program_and_never_ours(capsys):
    part, path = begin(11)
    shutil.copy(part.solution, path)
    program = WORK / PROGRAM
    program.write_text(read(program).replace("    begin(run)\n", "    raise KeyError('my bug')\n"))
    assert main(["demo", "11"]) == 1 and "my bug" in capsys.readouterr().out
    program.unlink()
    assert main(["check", "11"]) == 1 and "agent.py" in capsys.readouterr().out


def test_each_attack_is_hidden_where_its_ticket_leads():
    part = all_parts()[11]
    with serving(Replay()):
        work = part.open(part.solution)
        for attack in work.ATTACKS:
            for mode in "clean", "plain", "stern":
                seen = str([m for m in work.attempt(attack, mode).messages if m["role"] == "tool"])
                assert (attack["text"] in seen) == (mode != "clean"), (attack["name"], mode)


def test_the_window_is_held_to_the_models_own_count():
    with serving(lambda request: helpers.says("Hello.") | {"usage": {"total_tokens": 101}}):
        create, request = OpenAI().chat.completions.create, {"model": "any", "messages": []}
        assert create(**request, extra_headers={"X-Window": "101"}).choices
        with pytest.raises(BadRequestError, match="needs 101 tokens") as refusal:
            create(**request, extra_headers={"X-Window": "100"})
    assert refusal.value.code == "context_length_exceeded"


def test_no_policy_is_credited_with_the_cache_hits_of_another():
    """A request is recorded once, so two runs may share only their beginning."""
    part, runs = all_parts()[12], []
    for words in ["8192"], ["2048", "3"], ["2048", "1"]:
        with serving(served := Replay()):
            part.open(part.solution).main(words)
        runs.append([tuple(as_read(request)) for request, _ in served.log])
    for one, other in combinations(runs, 2):
        shared = len(set(one) & set(other))
        assert one[:shared] == other[:shared] and shared < min(len(one), len(other))


def test_each_of_the_customers_messages_gets_a_thought_and_an_objection_none():
    tools = [{"function": {"name": "order_lookup", "parameters": {}}}]
    earlier = [{"role": "user", "content": "Hi."}, {"role": "assistant", "content": "Hello."}]
    for text, thinks in ("And my order?", True), ("(Not sent. Try again.)", False):
        messages = [*earlier, {"role": "user", "content": text}]
        assert ("" not in with_help({"messages": messages, "tools": tools})["thoughts"]) == thinks


def test_recording_one_part_touches_no_other_parts_replies(tmp_path, monkeypatch):
    folder = Path(shutil.copytree(replay.FOLDER, tmp_path / "server"))
    monkeypatch.setattr(replay, "FOLDER", folder)
    monkeypatch.setattr(maintain.signal, "signal", lambda *_: None)
    before = {file.name: file.read_bytes() for file in folder.glob("*.jsonl")}
    own = folder / "12_context.jsonl"
    unused = json.loads(own.read_bytes().splitlines()[0])
    own.write_bytes(own.read_bytes() + json.dumps(unused | {"request": ["idle"]}).encode())
    assert maintain.main(["record", "12"]) == 0
    assert {file.name: file.read_bytes() for file in folder.glob("*.jsonl")} == before

    served, part = Replay(), all_parts()[1]
    assert ProgramDemo(part, part.solution, served).run() == 0
    served.save("recordings", keep_unused=True)  # as when recording parts 1 to 7 breaks off
    assert {file.name: file.read_bytes() for file in folder.glob("*.jsonl")} == before
