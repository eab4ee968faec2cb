"""Part 0's program, and what its lesson says of the recorded runs."""

import re

import pytest

from support_extras.course import maintain, stage
from support_extras.course.checking import _run_checks
from support_extras.course.course import all_parts
from support_extras.course.scripted import says
from support_extras.course.server import play

PART = all_parts()[0]


def answer(*steps):
    """The reply, and the requests that were sent, when the model writes these steps."""
    replies = []
    with stage.scripted_server():
        work = PART.open(PART.solution)
        sent = stage.play(lambda: replies.append(work.answer("Hi.", None)), *map(says, steps))
    return replies[0], sent


def test_the_prose_takes_fifteen_minutes():
    prose = re.sub(r"(?s)```.*?```|<!--.*?-->", "", PART.lesson.read_text(encoding="utf-8"))
    assert len(prose.split()) < 900


def test_only_the_run_with_no_stop_has_an_observation_that_the_model_wrote():
    for run in maintain.output("support-course demo 0 --solution").split("\n$ ")[1:]:
        writers = set(re.findall(r"(?m)^(\w+) +Observation: ", run))
        assert writers == ({"Model"} if "--no-stop" in run else {"Program"})
        assert re.search(r"(?m)^Model +Thought: ", run)


def test_a_step_with_no_action_is_the_reply():
    assert answer("Hello!")[0] == "Hello!"


def test_an_unknown_action_is_told_to_the_model():
    reply, sent = answer("Action: fly[home]", "Action: finish[I cannot.]")
    assert sent[1]["messages"][-1]["content"] == "Observation: There is no such action."
    assert reply == "I cannot."


def test_the_actions_that_the_lesson_has_you_type_work(monkeypatch, capsys):
    typed = re.findall(r"`(Action: .+?)`", PART.lesson.read_text(encoding="utf-8"))
    monkeypatch.setattr(play, "_read_line", iter(typed).__next__)
    steps = [play.by_hand({"messages": []})["choices"][0]["message"]["content"] for _ in typed]
    assert "no call is allowed" not in capsys.readouterr().out

    reply, sent = answer(*steps)
    assert sent[1]["messages"][-1]["content"] == "Observation: A yoga mat, $38, not shipped yet."
    assert reply == "It has not shipped yet."


def test_a_model_that_never_finishes_is_given_up_on():
    assert "could not finish" in answer(*["Action: lookup[ord_1003]"] * 5)[0]


def test_the_models_text_cannot_repaint_the_terminal(capsys):
    answer("Thought: \x1b[2Jgone\nAction: finish[Hello.]")
    assert "Thought: [2Jgone" in capsys.readouterr().out


@pytest.mark.parametrize(
    "right, wrong, words",
    [
        (", stop=stop", "", "stop=stop"),
        ('messages.append({"role": "assistant", "content": step})', "pass", "append the step"),
    ],
)
def test_a_program_that_was_broken_gets_a_hint(tmp_path, right, wrong, words):
    path = tmp_path / "mine.py"
    path.write_text(PART.starter().replace(right, wrong), encoding="utf-8")
    assert words in _run_checks(PART, path, 120).notes["Hint"]
