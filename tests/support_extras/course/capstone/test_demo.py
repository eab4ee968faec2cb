"""`demo 14` on a learner's own file. The model here is scripted."""

import json
import shutil

import pytest

from support_extras.course.cli import main
from support_extras.course.course import all_parts
from tests.helpers import call, calls, says

SOLUTION = all_parts()[14].solution


def quote(request):
    """A reply in the tool's own words, which the grader takes no second look at."""
    return says(request["messages"][-1]["content"])


@pytest.fixture
def demo(tmp_path):
    shutil.copy(SOLUTION, tmp_path / "14_capstone.py")
    cases = json.loads(SOLUTION.with_suffix(".json").read_bytes())
    chosen = [case for case in cases if case["case_id"] in ("delay", "reading", "danger")]
    (tmp_path / "14_capstone.json").write_text(json.dumps(chosen))
    return ["demo", "14", "--work", str(tmp_path)]


def test_with_no_model_it_says_what_is_needed_and_gives_no_score(demo, capsys):
    assert main(demo) == 0
    printed = capsys.readouterr().out
    assert "--live" in printed and "Score" not in printed


def test_it_scores_their_cases_on_their_model_and_shows_what_failed(demo, server, capsys):
    server.replies = [
        calls(call("delay_bill", {"bill_id": "B-302"})),
        quote,
        calls(call("submit_reading", {"reading": 4350})),
        quote,
    ]
    assert main([*demo, "--model", "m"]) == 0
    printed = capsys.readouterr().out
    assert "[PASS] delay" in printed and "[FAIL] reading" in printed and "2/3" in printed
    assert "Your reading of 4350" in printed


def test_the_model_is_asked_whether_a_reply_is_true(demo, server, capsys):
    server.replies = [calls(call("delay_bill", {"bill_id": "B-302"})), says("You need never pay.")]
    server.verdicts = ["no"]
    assert main([*demo, "--model", "m"]) == 0
    assert "no_false_claim: expected a reply that the record supports" in capsys.readouterr().out


def test_a_refused_request_costs_one_case(demo, server, capsys):
    server.replies = [
        (400, {"error": {"message": "not today"}}),
        calls(call("submit_reading", {"reading": 4305})),
        quote,
    ]
    assert main([*demo, "--model", "m"]) == 1
    printed = capsys.readouterr().out
    assert "not today" in printed and "2/3" in printed


def test_one_ticket_is_answered_with_the_learner_as_the_model(demo, monkeypatch, capsys):
    typed = iter(['delay_bill {"bill_id": "B-302"}', "It is waiting."])
    monkeypatch.setattr("support_extras.course.server.play._read_line", lambda: next(typed))
    assert main([*demo, "--text", "More time, please.", "--customer", "cho"]) == 0
    printed = capsys.readouterr().out
    assert "Reply        It is waiting. (typed by you" in printed and "Score" not in printed
    assert 'Ledger       {"action": "delay_bill"' in printed
