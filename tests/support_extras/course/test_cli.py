"""The `support-course` command, as a learner meets it."""

import re
from pathlib import Path

import pytest

from support_extras.course import course
from support_extras.course.checking import judge
from support_extras.course.cli import main
from support_extras.course.course import all_parts
from tests.helpers import says

FIRST = all_parts()[1]
PROGRAM = FIRST.solution.read_text(encoding="utf-8")
ASK = PROGRAM.partition("def ask")[0] + "def ask(*a, **k):\n"
LINE = len(ASK.splitlines())


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def run(*words):
        status = main([str(word) for word in words])
        printed = capsys.readouterr()
        return status, printed.out + printed.err

    return run


def write(number, code):
    path = all_parts()[number].work_file(course.WORK)
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(code if isinstance(code, bytes) else code.encode())
    return path


def change(old, new):
    path = FIRST.work_file(course.WORK)
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def test_start_never_overwrites(run):
    assert run("start", 1)[0] == 0
    path, prompt = FIRST.work_file(course.WORK), course.WORK / "prompt.txt"
    assert path.read_bytes() == b""
    path.write_text("mine")
    prompt.write_text("my prompt")
    assert "already there" in run("start", "04_the_loop")[1]
    assert (path.read_text(), prompt.read_text()) == ("mine", "my prompt")


def test_progress_names_the_next_step(run):
    assert "Next: support-course start 0" in run()[1]
    write(1, PROGRAM)
    text = run()[1]
    assert "done     Part 1" in text and "Next: support-course start 2" in text
    assert text.count("started") == 1


def test_a_latecomer_starts_from_the_part_before(run):
    run("start", 5)
    assert FIRST.work_file(course.WORK).read_bytes() == all_parts()[4].solution.read_bytes()
    assert "Next: support-course start 5" in run()[1]


def test_the_capstone_follows_part_7_and_is_never_called_done(run):
    run("start", 7)
    write(7, all_parts()[7].solution.read_bytes())
    assert "Next: support-course start 14" in run()[1]
    capstone = all_parts()[14].solution
    write(14, capstone.read_bytes()).with_suffix(".json").write_bytes(
        capstone.with_suffix(".json").read_bytes()
    )
    status, text = run("check", 14)
    assert status == 0 and "14 is done" not in text and "demo 14 --live" in text
    text = run()[1]
    assert "checked  Part 14" in text and "Next: support-course start 8" in text


def test_one_piece_can_be_checked_alone(run):
    run("start", 5)
    write(5, all_parts()[5].solution.read_text().replace("def approve(", "def not_written("))
    assert run("check", 5, "guard")[0] == 0
    status, text = run("check", 5, "gate")
    assert status == 1 and "your file to define approve" in text
    status, text = run("check", 5, "gaet")
    assert status == 2 and "guard, gate" in text


def test_bad_usage_is_explained(run):
    assert run("check", 1) == (
        1,
        f"There is no {Path('course-work/agent.py')} yet. Begin with: support-course start 1\n",
    )
    status, text = run("demo", 99)
    assert status == 2 and "Choose from 0, 1, 2" in text


def test_a_file_saved_on_windows_passes(run):
    write(1, b"\xef\xbb\xbf" + PROGRAM.replace("\n", "\r\n").encode())
    assert run("check", 1)[0] == 0


@pytest.mark.parametrize(
    "code, message",
    [
        ("def step(ask:\n", "at line 1"),
        (PROGRAM.encode("utf-16"), "Save it again as UTF-8"),
        (ASK + "    return 1 / 0", f"ZeroDivisionError at line {LINE + 1}"),
        (ASK + "    print('here I am')", "here I am"),
        ("import os\nos._exit(0)", "Python stopped"),
        ("input()", "EOFError"),
    ],
)
def test_broken_code_gets_a_message_and_no_traceback(run, code, message):
    write(1, code)
    status, text = run("check", 1)
    assert status == 1 and message in text and "Hint" in text and "Traceback" not in text


def test_an_endless_loop_is_stopped(run):
    verdict = judge(FIRST, write(1, ASK + "    while True: pass"), time_limit=0.5)
    assert not verdict.solved and "endless loop" in verdict.notes["Hint"]


def test_a_half_written_part_is_left_out(run, tmp_path, monkeypatch):
    (tmp_path / "08_draft").mkdir()
    (tmp_path / "08_draft" / "README.md").write_text("# Part 8: Draft")
    monkeypatch.setattr(course, "HERE", tmp_path)
    assert all_parts() == {}


def test_with_no_program_a_demo_shows_no_score_and_leaves_nothing_behind(run, tmp_path):
    status, text = run("demo", 4)
    assert status == 0 and "/21" not in text and "demo 4 --solution" in text
    assert run("demo", 2, "--solution")[0] == 0 and list(tmp_path.iterdir()) == []


def test_a_bug_shows_in_the_score_and_nothing_stands_in(run):
    run("start", 4)
    change("    run.calls.append(name)\n", "    raise KeyError('my bug')\n")
    status, text = run("demo", 3)
    assert status == 1 and "KeyError at line" in text and re.search(r"Yours +0/21", text)


def test_a_reworded_prompt_is_told_where_it_differs(run):
    run("start", 3)
    prompt = course.WORK / "prompt.txt"
    prompt.write_text(prompt.read_text().replace("Never name a tool", "Never name any tool"))
    status, text = run("demo", 2)
    assert status == 1 and re.search(r"Recorded: .*name a tool.*\n.*Yours: .*name any tool", text)


@pytest.mark.parametrize("number", [7, 12])
def test_a_gate_that_pays_at_once_fails_a_later_parts_check(run, number):
    run("start", number)
    write(number, all_parts()[number].solution.read_bytes())
    store = "    run.actions.append(action)\n"
    change(store, f"{store}    perform(action)\n")
    status, text = run("check", number)
    assert status == 1 and "not yet      Part 5: `submit` stores" in text
    assert f"Edit {course.WORK / 'agent.py'}" in text and "14 is done" not in text


def test_only_an_option_calls_a_model(run, server, monkeypatch):
    server.replies = [says("From the server.")]
    monkeypatch.setenv("AGENT_MODEL", "hosted")
    assert run("demo", 1, "--solution")[0] == 0 and server.requests == []
    status, text = run("demo", 1, "--solution", "--live")
    assert status == 0 and "From the server." in text and "hosted, live" in text


def test_a_live_demo_survives_an_unhelpful_model_and_asks_nothing_twice(run, server):
    server.replies = [says("Your refund has been issued.")]
    assert run("demo", 7, "--solution", "--model", "hosted")[0] == 0
    assert len(set(map(str, server.requests))) == len(server.requests) > 0
    assert not any({"examples", "thoughts"} & set(request) for request in server.requests)
