"""`gaia run`, with a scripted model on a loopback server."""

import json
import shutil
from pathlib import Path

import pytest

from eval.__main__ import main
from support_extras.evals.results import read_results
from support_extras.planning.gaia.runner import blame
from support_extras.planning.planner.trace import Record, Trace
from tests.helpers import call, calls, says

TASK = {"task_id": "a", "Question": "Who built the mill?", "Level": 1, "Final answer": "Ann"}
LOOKUP, ANSWER = calls(call("lookup", {"query": "mill"})), calls(call("answer", {"value": "Ann"}))


@pytest.fixture
def run(tmp_path, monkeypatch, server):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("support_extras.planning.gaia.cli.embed", lambda text: [1.0])
    Path("pages").mkdir()
    Path("pages/mill.md").write_text("# The mill\nAnn built it.")

    def run(*options, tasks=(TASK,), out="out", pages=("--pages", "pages")):
        Path("tasks.jsonl").write_text("\n".join(map(json.dumps, tasks)))
        return main(["gaia", "run", "tasks.jsonl", "--model", "m", "--out", out, *pages, *options])

    return run


def results(out="out"):
    return read_results(Path(out, "results.jsonl"))[1]


def test_a_run_writes_the_leaderboards_file_and_a_report(run, server, capsys):
    server.replies = [LOOKUP, ANSWER] * 2
    assert run("--trace", tasks=[TASK, TASK | {"task_id": "b", "Final answer": "?"}]) == 0
    answers = [json.loads(line) for line in Path("out/answers.jsonl").read_text().splitlines()]
    assert answers == [{"task_id": name, "model_answer": "Ann"} for name in "ab"]
    out = " ".join(capsys.readouterr().out.split())
    assert "[UNSCORED] b" in out and "level 1 1/1 3.0 2.0 2.0" in out
    assert "Ann" not in json.dumps(server.requests[0])
    assert main(["report", "out/results.jsonl"]) == 0


def test_a_run_resumes(run, server):
    tasks = [TASK, TASK | {"task_id": "b"}]
    server.replies = [LOOKUP, ANSWER, LOOKUP, (401, "no")]
    assert run(tasks=tasks) == 1
    server.replies = [ANSWER]
    assert run(tasks=tasks) == 0
    assert [r.passed for r in results()] == [True, True] and len(server.requests) == 5


def test_a_run_replays_from_its_log_failures_included(run, server, monkeypatch):
    gone = TASK | {"task_id": "b", "Question": "Who, says https://pages.example/gone?"}
    tasks = [TASK, gone, TASK | {"task_id": "c"}]
    server.replies = [LOOKUP, ANSWER, LOOKUP, (400, "broken")]
    assert run(tasks=tasks) == 1
    shutil.rmtree("pages")
    monkeypatch.delenv("OPENAI_API_KEY")
    monkeypatch.delenv("OPENAI_BASE_URL")
    monkeypatch.delenv("TAVILY_API_KEY", raising=False)
    assert run("--replay", "out/log.jsonl", tasks=tasks, out="again", pages=()) == 1
    first, again = ([(r.failures, r.run.calls) for r in results(out)] for out in ("out", "again"))
    assert first == again and len(server.requests) == 4
    assert [f.check for r in results() for f in r.failures] == ["tool error", "model error"]


def test_a_replay_never_goes_live(run, server, capsys):
    server.replies = [LOOKUP, ANSWER]
    run()
    changed = [TASK | {"Question": "Who owns the mill?"}]
    assert run("--replay", "out/log.jsonl", tasks=changed, out="again") == 1
    assert "not in the recordings" in capsys.readouterr().err and len(server.requests) == 2


@pytest.mark.parametrize("level, steps", [(1, 8), (2, 15), (3, 25)])
def test_steps_by_level(run, server, level, steps):
    server.replies = [calls(call("search", {"query": "mill"}))]
    run("--agent", "loop", tasks=[TASK | {"Level": level}])
    assert len(server.requests) == steps and results()[0].failures[0].check == "planning error"


@pytest.mark.parametrize("agent", ["planner", "loop"])
def test_an_unreadable_attachment_is_reported_and_not_guessed_at(run, server, agent):
    pytest.importorskip("markitdown")
    Path("a.png").write_bytes(b"pixels")
    run("--agent", agent, tasks=[TASK | {"file_name": "a.png"}])
    assert "an image needs --image-model" in results()[0].run.reason
    assert server.requests == [] and results()[0].run.reply == ""


def test_an_image_goes_to_the_image_model_once(run, server):
    pytest.importorskip("markitdown")
    Path("a.png").write_bytes(b"pixels")
    plan = calls(call("file", {"method": "read", "questions": ["Who?"]}))
    server.replies = [says("A sign: built by Ann"), plan, ANSWER]
    run("--image-model", "eyes", tasks=[TASK | {"file_name": "a.png"}])
    assert [request["model"] for request in server.requests] == ["eyes", "m", "m"]
    assert "data:image/png;base64,cGl4ZWxz" in str(server.requests[0])
    assert "built by Ann" in str(server.requests[2]) and results()[0].passed


def test_warm_up_tasks_advise_the_planner_and_are_left_out_of_the_score(run, server):
    server.replies = [LOOKUP, ANSWER] * 2
    assert run("--memory", "m.db", "--warm-up", out="warm-up") == 0
    run("--memory", "m.db", tasks=[TASK, TASK | {"task_id": "b", "Question": "Whose mill?"}])
    assert [result.case_id for result in results()] == ["b"]
    assert "[worked before: Who built the mill? -> lookup" in str(server.requests[2])


@pytest.mark.parametrize(
    "options, cause",
    [
        (["--warm-up"], "needs --memory"),
        (["--memory", "m.db"], "no such memory"),
        (["--agent", "loop", "--review"], "for the planner"),
        (["--only", "z"], "no task z"),
        (["--level", "3"], "No task is left"),
        (["--pages", "nowhere"], "expected a folder"),
    ],
)
def test_bad_usage(run, capsys, options, cause):
    assert run(*options) == 2
    assert cause in capsys.readouterr().err


@pytest.mark.parametrize(
    "status, text, fault",
    [
        ("ok", "Annex", "planning"),
        ("ok", "by Ann.", "integration"),
        ("skipped", "", "tool"),
        ("invalid", "", "validator"),
    ],
)
def test_whose_fault_a_wrong_answer_is(status, text, fault):
    assert blame(Trace(8, 1, [Record("search", "", text, status)]), "Ann") == fault


def test_limits_are_learnt_from_correct_answers_and_their_tasks_left_out(run, server, capsys):
    wrong = TASK | {"task_id": "w", "Level": 2, "Final answer": "Bo"}
    search = calls(call("search", {"query": "mill"}))
    server.replies = [search, says("Ann")] * 2
    run("--agent", "loop", tasks=[TASK, wrong], out="first")
    server.replies = [search]
    run("--agent", "loop", "--limits-from", "first", tasks=[TASK, wrong, TASK | {"task_id": "b"}])
    assert "3 at level 1, 15 at level 2, 25 at level 3" in capsys.readouterr().out
    assert [(result.case_id, result.run.steps) for result in results()] == [("b", 3)]
    assert run("--limits-from", "first", out="other") == 2
    assert "--agent planner" in capsys.readouterr().err


def test_a_warm_up_says_what_limits_it_would_set(run, server, capsys):
    server.replies = [LOOKUP, ANSWER]
    run("--memory", "m.db", "--warm-up")
    assert "4 at level 1, 15 at level 2" in " ".join(capsys.readouterr().out.split())


def test_the_model_is_told_of_the_sandbox_wherever_it_may_write_code(run, server):
    server.replies = [LOOKUP, ANSWER, says("Ann")]
    run()
    run("--agent", "loop", out="loop")
    assert all("subset of Python" in json.dumps(request) for request in server.requests[1:])


@pytest.mark.parametrize(
    "tasks, agent, correct",
    [
        ("tune", "planner", 10),
        ("held-out", "planner", 7),
        ("unseen", "planner", 7),
        ("held-out", "loop", 6),
        ("unseen", "loop", 6),
    ],
)
def test_the_practice_tasks_replay_to_their_scores(tasks, agent, correct, tmp_path, capsys):
    cut_off = (agent, tasks) == ("loop", "unseen")  # one recorded reply was
    assert main(["gaia", "run", tasks, "--agent", agent, "--out", str(tmp_path)]) == cut_off
    assert "replayed, 0 live" in capsys.readouterr().out
    passed = [result.passed for result in results(tmp_path)]
    assert (sum(passed), len(passed)) == (correct, 10)
