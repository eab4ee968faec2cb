"""The `support-course` command, as a learner meets it."""

from pathlib import Path

import pytest

from parts import course
from parts.checking import judge
from parts.cli import main
from parts.course import all_parts
from tests.helpers import says

FIRST = all_parts()[1]
STEP = """
def step(ask, messages, tools):
    reply = ask(tools=tools, messages=messages).choices[0]
    return reply.message.model_dump(exclude_none=True)
"""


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


def test_start_never_overwrites(run):
    assert run("start", 1)[0] == 0
    path = FIRST.work_file(course.WORK)
    assert path.read_bytes() == (FIRST.folder / "starter.py").read_bytes()
    path.write_text("mine")
    assert "already there" in run("start", "01_first_call")[1]
    assert path.read_text() == "mine"


def test_progress_names_the_next_step(run):
    assert "Next: support-course start 1" in run()[1]
    run("start", 1)
    assert "Next: support-course check 1" in run()[1]
    write(1, STEP)
    assert "done     Part 1" in (text := run()[1]) and "Next: support-course start 2" in text


def test_a_latecomer_goes_on_from_where_they_joined(run):
    write(4, "from agent.loop import run")
    assert "Next: support-course start 5" in run()[1]


def test_bad_usage_is_explained(run):
    assert run("check", 1) == (
        1,
        f"There is no {Path('course-work/01_first_call.py')} yet. "
        "Begin with: support-course start 1\n",
    )
    status, text = run("demo", 99)
    assert status == 2 and "Choose from 1, 2" in text


def test_a_file_saved_on_windows_passes(run):
    write(1, b"\xef\xbb\xbf" + STEP.replace("\n", "\r\n").encode())
    assert run("check", 1)[0] == 0


@pytest.mark.parametrize(
    "code, message",
    [
        ("def step(ask:\n", "at line 1"),
        (STEP.encode("utf-16"), "Save it again as UTF-8"),
        ("def step(*a):\n    print('here I am')\n    return 1 / 0", "ZeroDivisionError at line 3"),
        ("def step(*a):\n    print('here I am')", "here I am"),
        ("import os\nos._exit(0)", "Python stopped"),
        ("input()", "EOFError"),
    ],
)
def test_broken_code_gets_a_message_and_no_traceback(run, code, message):
    write(1, code)
    status, text = run("check", 1)
    assert status == 1 and message in text and "Hint" in text and "Traceback" not in text


def test_an_endless_loop_is_stopped(run):
    verdict = judge(FIRST, write(1, "def step(*a):\n    while True: pass"), time_limit=0.5)
    assert not verdict.solved and "endless loop" in verdict.notes["Hint"]


def test_a_half_written_part_is_left_out(run, tmp_path, monkeypatch):
    (tmp_path / "08_draft").mkdir()
    (tmp_path / "08_draft" / "README.md").write_text("# Part 8: Draft")
    monkeypatch.setattr(course, "HERE", tmp_path)
    assert all_parts() == {}


def test_a_demo_says_whose_code_runs_and_leaves_nothing_behind(run, tmp_path):
    assert "Part 1 (step): the reference\n" in run("demo", 1)[1]
    assert list(tmp_path.iterdir()) == []
    run("start", 1)
    assert "the reference, until yours passes" in run("demo", 1)[1]
    write(1, STEP)
    status, text = run("demo", 1)
    assert status == 0 and "Part 1 (step): yours" in text and "stands in" not in text


def test_only_the_piece_that_misses_the_recordings_is_replaced(run):
    reference = run("demo", 4)[1]
    write(1, STEP + "    \nold = step\ndef step(*a):\n    print('my step')\n    return old(*a)")
    solution = (all_parts()[2].folder / "solution.py").read_text()
    reworded = """
from pydantic import Field
class ItemArguments(ItemArguments):
    items: list[str] = Field(min_length=1, description="In my own words.")
"""
    write(2, solution + reworded)
    status, text = run("demo", 4)
    assert status == 0 and text.count("Your part 2 words a request differently") == 1
    assert text.count("my step") > 21 and "Your part 1" not in text
    assert text.partition("The ladder")[2] == reference.partition("The ladder")[2]


def test_a_crash_that_no_check_foresaw_does_not_stop_a_demo(run):
    write(1, STEP.replace("    reply =", "    tools[0]\n    reply ="))
    status, text = run("demo", 1)
    assert status == 0 and "Your part 1 raised IndexError" in text


def test_only_an_option_calls_a_model(run, server, monkeypatch):
    server.replies = [says("From the server.")]
    monkeypatch.setenv("AGENT_MODEL", "hosted")
    assert run("demo", 1)[0] == 0 and server.requests == []
    status, text = run("demo", 1, "--live")
    assert status == 0 and "From the server." in text and "hosted, live" in text


@pytest.mark.parametrize("number", [4, 5, 6, 7])
def test_a_live_demo_survives_an_unhelpful_model_and_asks_nothing_twice(run, server, number):
    server.replies = [says("Your refund has been issued.")]
    assert run("demo", number, "--model", "hosted")[0] == 0
    assert len(set(map(str, server.requests))) == len(server.requests) > 0
    assert not any({"examples", "allowed"} & set(request) for request in server.requests)
