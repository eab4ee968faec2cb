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
from agent.model import SetupError
from support_extras.course import checking, stage
from support_extras.course.cli import main
from support_extras.course.course import DATA, ROOT, WORK, all_parts, load_work
from support_extras.course.maintain import quote
from support_extras.course.scripted import calls, says
from support_extras.course.server import serving
from support_extras.course.server.replay import EXAMPLES, Replay
from tests import helpers, shop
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
        name = getattr(node, "name", None) or re.split(r"[:=]|(?<=\w) import", text)[0]
        found[name.strip()] = text
    return found


def follow(lesson, program):
    """Paste each block of Build it: over its old self, or else at the top, or above `main`."""
    steps = lesson.partition("## Build it")[2].partition("## The score")[0]
    for fenced, inline in re.findall(r"```python\n(.*?)```|`(TOOLS = .*?)`", steps, re.DOTALL):
        block = fenced or inline
        old, new = statements(program), statements(block)
        merged = new | old | new if block.startswith('"""') else old | new
        ends = [name for name in ("TOOLS", "SCHEMAS", "main", "if __name__") if name in merged]
        last = [merged.pop(name) for name in ends]
        program = "\n\n".join([*merged.values(), *last])
    return program


def run_commands(lesson, folder):
    printed = ""
    for line in re.findall(r"^python (course-work/agent.py .*)", lesson, re.MULTILINE):
        with serving(Replay()):
            command = [sys.executable, *shlex.split(line)]
            done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
        assert done.returncode == 0 and done.stdout, (line, done.stderr)
        assert "not in the recordings" not in done.stdout, line
        printed += done.stdout
    return printed


def test_the_first_tool_is_checked_and_used_before_the_rest_are_given(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    first_half, path = read(PARTS[1].lesson).partition("### Six more")[0], PARTS[1].work_file(WORK)
    assert main(["start", "2"]) == 0
    path.write_text(follow(first_half, read(path)), encoding="utf-8")
    assert "issue_refund" not in read(path)
    for piece in "contract", "tools", "execute":
        assert checking.judge(PARTS[1], path, 120, piece).solved, piece
    assert "other six tools" in checking.judge(PARTS[1], path, 120).failed
    assert re.search("Reply .*cancelled", run_commands(first_half, tmp_path))
    assert main(["demo", "2"]) == 0


def test_every_function_has_a_docstring():
    for part in PARTS:
        functions = [n for n in ast.parse(read(part.solution)).body if type(n) is ast.FunctionDef]
        assert [function.name for function in functions if not ast.get_docstring(function)] == []


def test_doing_what_the_lessons_say_in_order_builds_each_parts_program(
    tmp_path, monkeypatch, capsys
):
    monkeypatch.chdir(tmp_path)
    for part in PARTS:
        lesson, path = read(part.lesson), part.work_file(WORK)
        assert main(["start", str(part.number)]) == 0
        path.write_text(follow(lesson, read(path)), encoding="utf-8")
        assert statements(read(path)) == statements(read(part.solution)), part.title
        run_commands(lesson, tmp_path)
    capsys.readouterr()
    assert main(["list"]) == 0
    assert capsys.readouterr().out.count("done ") == len(PARTS) == 7
    assert main(["demo", "7"]) == 0


@pytest.mark.parametrize("part", PARTS, ids=lambda part: part.folder.name)
def test_each_program_still_passes_the_earlier_checks(part, monkeypatch):
    monkeypatch.setattr(checking.faulthandler, "dump_traceback_later", lambda *a, **k: None)
    for earlier in PARTS[: part.number - 1]:
        assert checking._run_checks(earlier, part.solution, 60).solved, earlier.title


def test_the_cases_are_the_products():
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
    command = [sys.executable, "agent.py", "Refund the shoes.", "cust_002"]
    printed = subprocess.check_output(command, cwd=tmp_path, text=True)
    assert "$74.00 is waiting" in printed and "\x1b" not in printed and "Performed" not in printed
    assert {request["model"] for request in server.requests} == {"theirs"}
    [row] = json.loads(read(Path(tmp_path, "ledger.json")))
    assert (row["cents"], row["status"]) == (7400, "pending")


def test_the_lessons_settings_suit_a_model_that_takes_tools_only_without_reasoning():
    def provider(request):
        if request.get("reasoning_effort") != "none":
            raise SetupError("Function tools with reasoning_effort are not supported.")
        return {"choices": [{"message": says("Hello.")}]}

    [setting] = re.findall(r"`(reasoning_effort=.*?)`", read(PARTS[0].lesson))
    with serving(provider):
        for name in "agent.py", *DATA:
            shutil.copy(LAST.folder / name, name)
        source = read(LAST.solution).replace("messages=messages,", f"messages=messages, {setting},")
        Path("agent.py").write_text(source, encoding="utf-8")
        assert "Hello." in subprocess.check_output([sys.executable, "agent.py", "Hi."], text=True)


def test_a_refused_request_costs_one_case(capsys):
    def provider(request):
        if request["messages"][-1]["content"] == "cheers, ty":
            raise SetupError("Tool choice is none, but model called a tool")
        return {"choices": [{"message": says("Hello, how can I help?")}]}

    with serving(provider):
        load_work(LAST.solution).main(["--eval", "everyday.json", "thanks", "greeting"])
    printed = capsys.readouterr().out
    assert "thanks: Error code: 400" in printed and "1/2" in printed


def test_it_prints_the_thought_wherever_a_server_puts_it(capsys):
    with stage.scripted_server():
        work = load_work(LAST.solution)
        for key in "reasoning_content", "reasoning", "content":
            script = look("ord_1003") | {key: "I need the order."}, says("Hello.")
            stage.play(partial(work.main, ["Hi.", "cust_002"]), *script)
            labels = re.findall(r"(?m)^(Thought .*|\w+)", capsys.readouterr().out)
            thought = "Thought      I need the order."
            assert labels == ["User", thought, "Action", "Observation", "Reply"]


def test_an_old_row_in_the_ledger_lets_no_phantom_refund_through(capsys):
    socks = calls(("r", "issue_refund", {"order_id": "ord_1004", "items": ["socks"]}))
    claim = says("A refund of $12.00 is waiting for approval.")
    with stage.scripted_server():
        work = load_work(LAST.solution)

        def is_sent(customer, *script):
            stage.play(partial(work.main, ["Refund it.", customer]), *script)
            return "Reply        A refund" in capsys.readouterr().out

        assert is_sent("cust_002", socks, claim) and is_sent("cust_002", claim)
        assert not is_sent("cust_001", claim, claim)
        work.main(["--approve", "1", "kim"])
        assert not is_sent("cust_002", claim, claim)


def test_part_7s_first_two_rules_leave_the_third_to_find_from_recordings(tmp_path, capsys):
    assert main(["start", "7", "--work", str(tmp_path)]) == 0
    (path := tmp_path / "agent.py").write_text(read(LAST.solution).replace(" or repeated", ""))
    with serving(Replay()):
        for name in "cases.json", "everyday.json":
            load_work(path).main(["--eval", name])
    printed = capsys.readouterr().out
    assert "easy_10: outcome" in printed and "return_not_theirs: outcome" in printed
    assert "not in the recordings" not in printed


def test_the_map_names_what_the_product_has():
    rows = re.findall(r"`([\w.]+)` in \[`(.*?)`\]", read(LAST.lesson))
    assert rows and all(quote(f"{file}:{name}") for name, file in rows)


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
            end = loop.run(
                helpers.scripted(*map(helpers.completion, script)),
                theirs.messages,
                work.SCHEMAS,
                execute,
                3,
            )
            stage.play(partial(work.loop, theirs, 3), *script)
            assert (theirs.messages, theirs.steps) == (end.messages, end.steps)
            assert bool(theirs.handed_over) == (end.stop != "reply")
