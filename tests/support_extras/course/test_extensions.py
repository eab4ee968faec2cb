"""Parts 11 to 13, each a file beside the learner's program, which it imports."""

import json
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from openai import BadRequestError, OpenAI

import agent
from support_extras.course import checking, maintain
from support_extras.course.cli import main
from support_extras.course.course import PROGRAM, WORK, all_parts
from support_extras.course.program import ProgramDemo
from support_extras.course.server import replay, serving
from support_extras.course.server.replay import Replay, as_read, with_help
from tests import helpers
from tests.support_extras.course.test_program import read, statements

PARTS = [part for part in all_parts().values() if part.extends]
OWNER = ' and order["customer_id"] == run.ticket.get("customer_id"):'
STORE = "    run.actions.append(action)\n"
# The part, the right code, the mistake, and words from the title or the hint that it must earn.
MISTAKES = [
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
    (13, "    run.calls.append(name)\n    try", "    try", "Append the name"),
    (13, "jsonschema.validate(values, TOOLS[name].input_schema)", "pass", "Bad arguments"),
    (13, "(ValueError, jsonschema.ValidationError)", "jsonschema.ValidationError", "Catch both"),
    (13, "name in READS", "True", "waits for approval"),
    (13, "name in READS", "name in READS or TOOLS[name].annotations", "Only READS decides"),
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
    commands = re.findall(r"^python (course-work/.*)", lesson, re.MULTILINE)
    assert commands
    with serving(Replay()):
        for line in commands:
            command = [sys.executable, *shlex.split(line)]
            done = subprocess.run(command, cwd=tmp_path, capture_output=True)
            assert done.returncode == 0 and done.stdout and not done.stderr, (line, done.stderr)
    assert read(WORK / PROGRAM) == read(all_parts()[7].solution)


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
    shared = set(runs[0]) & set(runs[1]) | set(runs[0]) & set(runs[2]) | set(runs[1]) & set(runs[2])
    assert all(set(run[: len(shared)]) == shared != set(run) for run in runs)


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
