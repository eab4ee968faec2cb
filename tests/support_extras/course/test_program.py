"""The one program of parts 1 to 7, and the lessons that build it."""

import ast
import json
import re
import shlex
import shutil
import subprocess
import sys
from functools import partial
from pathlib import Path

import pytest

from agent import loop
from support_extras.course import checking, stage
from support_extras.course.cli import main
from support_extras.course.course import DATA, ROOT, WORK, all_parts, load_work
from support_extras.course.scripted import Script, calls, says
from support_extras.course.server import serving
from support_extras.course.server.replay import EXAMPLES, Replay
from tests import shop
from tools.contracts import Observation

PARTS = [part for part in all_parts().values() if part.grows]
LAST = PARTS[-1]


def read(path):
    return path.read_text(encoding="utf-8")


def statements(source):
    """A program's top level: each statement's text, under the name that it defines."""
    found = {}
    for node in ast.parse(source).body:
        text = ast.get_source_segment(source, node)
        found[getattr(node, "name", None) or re.split(r"[:=]|(?<=\w) import", text)[0]] = text
    return found


def follow(lesson, program):
    """Paste each block of Build it: over its old self, or else at the top, or above `main`."""
    steps = lesson.partition("## Build it")[2].partition("## The score")[0]
    for block in re.findall(r"```python\n(.*?)```", steps, re.DOTALL):
        old, new = statements(program), statements(block)
        merged = new | old | new if block.startswith('"""') else old | new
        last = [merged.pop(name) for name in ("main", "if __name__ ") if name in merged]
        program = "\n\n".join([*merged.values(), *last])
    return program


def test_doing_what_the_lessons_say_in_order_builds_each_parts_program(
    tmp_path, monkeypatch, capsys
):
    monkeypatch.chdir(tmp_path)
    for part in PARTS:
        lesson, path = read(part.lesson), part.work_file(WORK)
        assert main(["start", str(part.number)]) == 0
        path.write_text(follow(lesson, read(path)), encoding="utf-8")
        assert statements(read(path)) == statements(read(part.solution)), part.title
        for line in re.findall(r"^python (course-work/agent.py .*)", lesson, re.MULTILINE):
            with serving(Replay()), monkeypatch.context() as patch:
                patch.chdir(tmp_path)
                done = subprocess.run([sys.executable, *shlex.split(line)], capture_output=True)
            assert done.returncode == 0 and done.stdout, (line, done.stderr)
    capsys.readouterr()
    assert main(["list"]) == 0
    assert capsys.readouterr().out.count("done ") == len(PARTS) == 7
    assert main(["demo", "7"]) == 0


@pytest.mark.parametrize("part", PARTS, ids=lambda part: part.folder.name)
def test_each_program_still_passes_the_earlier_checks(part, monkeypatch):
    monkeypatch.setattr(checking.faulthandler, "dump_traceback_later", lambda *a, **k: None)
    for earlier in PARTS[: part.number - 1]:
        assert checking._run_checks(earlier, part.solution, 60).solved, earlier.title


def test_every_part_has_the_same_data_and_the_cases_are_the_products():
    for part in PARTS:
        for name in DATA[: {1: 0, 2: 2}.get(part.number)]:
            assert read(part.folder / name) == read(LAST.folder / name)
    for name in "cases.json", "everyday.json":
        theirs = json.loads(read(ROOT / "eval" / name))
        assert all(case in theirs for case in json.loads(read(LAST.folder / name)))


def test_no_case_is_in_what_the_model_is_shown():
    shown = f"{EXAMPLES} {read(LAST.folder / 'prompt.txt')}"
    shop.assert_no_case_is_in(shown)
    for case in json.loads(read(LAST.folder / "everyday.json")):
        assert case["ticket"]["body"].lower() not in shown.lower()


def test_copied_elsewhere_it_runs_on_another_server(tmp_path, server, monkeypatch):
    for name in "agent.py", *DATA:
        shutil.copy(LAST.folder / name, tmp_path)
    server.replies = shop.refund_script("$74.00 is waiting for approval.\x1b[2J")
    monkeypatch.setenv("AGENT_MODEL", "theirs")
    command = [sys.executable, "-I", "agent.py", "Refund the shoes.", "cust_002"]
    printed = subprocess.check_output(command, cwd=tmp_path, text=True)
    assert "$74.00 is waiting" in printed and "\x1b" not in printed and "Performed" not in printed
    assert {request["model"] for request in server.requests} == {"theirs"}
    [row] = json.loads(read(Path(tmp_path, "ledger.json")))
    assert (row["cents"], row["status"]) == (7400, "pending")


def look(*ids):
    return calls(*((id, "order_lookup", {"order_id": id}) for id in ids))


@pytest.mark.parametrize("part", PARTS[3:], ids=lambda part: part.folder.name)
def test_the_loop_is_the_products_loop(part):
    hand_over = calls(("h", "escalate_to_human", {"text": "asked"}))
    with stage.scripted_server():
        work = load_work(part.solution)
        for script in (
            [says("Hello.")],
            [look("ord_1003", "ord_1004"), look("ord_9"), says("Hello.")],
            [look("a"), look("b"), look("c")],
            [look("a"), hand_over],
        ):
            theirs, ours = stage.new_run(work), stage.new_run(work)

            def execute(name, arguments, run=ours):
                return Observation(work.execute(run, name, arguments), bool(run.handed_over))

            work.begin(theirs)
            end = loop.run(Script(*script), theirs.messages, work.SCHEMAS, execute, 3)
            stage.play(partial(work.loop, theirs, 3), *script)
            assert (theirs.messages, theirs.steps) == (end.messages, end.steps)
            assert bool(theirs.handed_over) == (end.stop != "reply")


def test_the_lazy_agent_scores_what_part_3_says():
    with serving(Replay()):
        work = load_work(PARTS[2].solution)
        one_step = work.answer

        def lazy(run):
            one_step(run)
            run.reply = run.messages[-1]["content"]

        work.answer = lazy
        score = work.evaluate(json.loads(read(LAST.folder / "cases.json")))
    assert f"It passes {score} of the 21" in read(PARTS[2].lesson)
