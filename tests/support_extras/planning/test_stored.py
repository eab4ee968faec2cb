"""The planner's logs, memory and web cache, as earlier releases wrote them."""

import json
import shutil
from contextlib import closing
from pathlib import Path

import pytest

from eval.__main__ import main
from support_extras.evals.results import read_results
from support_extras.planning.planner.memory import Memory
from support_extras.planning.planner.trace import Question
from support_extras.planning.research.toolbox import Web
from tests.helpers import ROOT


@pytest.fixture
def enter(tmp_path, monkeypatch):
    return lambda release: monkeypatch.chdir(
        shutil.copytree(ROOT / "tests/stored" / release, tmp_path / release)
    )


def test_a_log_replays(enter):
    enter("f6414e1/planner")
    assert main(["gaia", "run", "tasks.jsonl", "--replay", "log.jsonl", "--out", "again"]) == 0
    assert json.loads(Path("again/answers.jsonl").read_text())["model_answer"] == "Long Agnes"


def test_a_log_of_other_prompts_opens_and_replays_the_requests_that_it_holds(enter, capsys):
    enter("3f2ab21/gaia")
    command = "gaia run tasks.jsonl --replay log.jsonl --model mock --out again"
    assert main(command.split()) == 1
    assert "not in the recordings" in capsys.readouterr().err
    replayed = Path("again/log.jsonl").read_text().splitlines()
    assert replayed == Path("log.jsonl").read_text().splitlines()[:2]  # the plan and its search


def test_results_open(enter):
    enter("3f2ab21/gaia")
    _, results = read_results(Path("results.jsonl"))
    assert [(r.run.reply, r.passed) for r in results] == [("1874", True), ("1902", False)]


@pytest.mark.parametrize("release, size", [("3f2ab21", 384), ("f6414e1/planner", 2)])
def test_a_memory_still_advises_and_knows_its_tasks(enter, release, size):
    enter(release)
    with closing(Memory(Path("memory.db"), lambda text: [1.0] + [0.0] * (size - 1))) as memory:
        advice = memory.recall(Question("Who built Orlo Tower?"))
        assert "worked before" in advice and 'lookup {"query": "Orlo Tower"}' in advice
        assert memory.has_seen("g1", Question("Any other words?"))


def test_the_web_cache_answers_within_its_day(enter, monkeypatch):
    enter("3f2ab21/state")
    written = json.loads(min(Path("web-cache").iterdir()).read_text())["time"]
    monkeypatch.setattr("support_extras.planning.research.cache.time", lambda: written + 60)
    monkeypatch.delenv("TAVILY_API_KEY", raising=False)  # so a miss raises, and asks nobody
    [hit] = Web(Path("web-cache")).search("Orlo Tower").results
    assert hit.content == "Orlo Tower was built in 1874."
