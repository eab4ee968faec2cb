"""Result files with made-up outcomes, for the tests of the reports."""

import json

from agent.run import Run
from eval.__main__ import main
from eval.checks import Failure
from eval.runner import Result
from support_extras.evals.results import Manifest
from tests.shop import TICKET


def result(task="a", trial=0, mark="P", **run):
    """P passed, F failed and E ended in an error."""
    usual = {"reply": "Hello", "steps": 1, "messages": [{"role": "user", "content": "Hi"}]}
    run = usual | ({"outcome": "error", "error": "down"} if mark == "E" else {}) | run
    return Result(
        case_id=task,
        bucket="easy" if task < "c" else "hard",
        trial=trial,
        passed=mark == "P",
        failures=[Failure(check="reply_says", expected="more", actual=run["reply"])]
        * (mark != "P"),
        seconds=trial + 1,
        run=Run(ticket_id="t1", ticket=TICKET, **run),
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
