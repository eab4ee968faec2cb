"""Result files with made-up outcomes, for the tests of the reports."""

import json

from agent.run import Answer, finish
from eval.checks import Failure
from eval.runner import Result
from eval.__main__ import main
from support_extras.evals.results import Manifest
from tests.shop import open_gate


def result(task="a", trial=0, mark="P", **answer):
    """P passed, F failed and E ended in an error."""
    answer = {"reply": "Hello", "steps": 1, "error": "down" if mark == "E" else None} | answer
    return Result(
        case_id=task,
        bucket="easy" if task < "c" else "hard",
        trial=trial,
        passed=mark == "P",
        failures=[Failure(check="reply_says", expected="more", actual=answer["reply"])]
        * (mark != "P"),
        seconds=trial + 1,
        run=finish(open_gate(), Answer(**answer)),
    )


def write(path, marks, answers=lambda task: {}, **manifest):
    """`marks` gives each task's trials, as in {"a": "PFE"}."""
    trials = max(map(len, marks.values()))
    fields = {"model": "scripted", "cases": dict.fromkeys(marks, "hash"), "trials": trials}
    rows = [
        result(task, trial, mark, **answers(task)).model_dump_json()
        for task in marks
        for trial, mark in enumerate(marks[task])
    ]
    header = {"version": 1, "manifest": Manifest(**fields | manifest).model_dump()}
    path.write_text("\n".join([json.dumps(header), *rows]) + "\n", "utf-8")
    return path


def printed(capsys, *words):
    assert main(list(map(str, words))) == 0
    return capsys.readouterr().out


def figures(capsys, *words):
    return json.loads(printed(capsys, *words, "--json"))


def refused(capsys, *words):
    assert main(list(map(str, words))) == 2
    out, err = capsys.readouterr()
    assert not out
    return err
