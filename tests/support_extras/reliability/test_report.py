import pytest

from agent.run import Usage
from eval.__main__ import main
from tests.support_extras.reliability.made_up import figures, printed, refused, result, write

CALL = Usage(seconds=1, prompt_tokens=1000, cached_tokens=900, output_tokens=10)


@pytest.fixture
def file(tmp_path):
    return tmp_path / "run.jsonl"


def values(report):
    return {key: measure["value"] for key, measure in report["per_trial"].items()}


def test_pass_k_by_bucket_with_errors_in_the_denominator(file, capsys):
    report = figures(capsys, "report", write(file, {"a": "PPP", "b": "PPE", "c": "FFP"}))
    assert report["pass_k"] == pytest.approx({"1": 2 / 3, "2": 4 / 9, "3": 1 / 3})
    assert report["groups"]["easy"]["pass_k"] == pytest.approx({"1": 5 / 6, "2": 2 / 3, "3": 0.5})
    assert (report["tasks"], report["errors"], report["times_passed"]) == (
        3,
        1,
        {"3": [0, 1, 1, 1]},
    )
    assert report["failures"] == {"customer not told": 2, "error": 1}
    text = printed(capsys, "report", file)
    assert "0.667 (.21-.94)" in text and "The tasks with one: b." in text


def test_uneven_trials_weigh_each_task_alike_and_are_named(file, capsys):
    report = figures(capsys, "report", write(file, {"a": "PPPP", "b": "FF", "c": ""}))
    assert report["pass_k"] == {"1": 0.5, "2": 0.5} and report["tasks"] == 2
    uneven, unrun = report["notes"]
    assert "k stops at 2. The tasks with 2: b." in uneven and "never run: 1 of" in unrun


def test_a_task_whose_answer_is_withheld_is_no_failure(file, capsys):
    withheld = result("b").model_copy(update={"passed": False, "not_checked": ["withheld"]})
    with write(file, {"a": "P", "b": ""}).open("a") as lines:
        lines.write(withheld.model_dump_json())
    report = figures(capsys, "report", file)
    assert report["pass_k"] == {"1": 1} and "withheld: 1 of the tasks" in report["notes"][0]


def test_tokens_cost_and_time(file, capsys):
    usage = [CALL.model_copy(update={"first_token_seconds": 0.5})] * 2
    write(file, {"a": "PPP"}, lambda _: {"steps": 2, "usage": usage})
    expected = {
        "cached_tokens": 1800,
        "uncached_tokens": 200,
        "output_tokens": 20,
        "cache_hit_rate": 0.9,
        "cost": (180 + 600 + 180) / 1e6,
        "steps": 2,
        "median_seconds": 2,
        "p95_seconds": 3,
        "first_token_seconds": 0.5,
    }
    found = values(figures(capsys, "report", file))
    assert {key: found[key] for key in expected} == pytest.approx(expected)
    priced = values(figures(capsys, "report", file, "--prices", 1, 2, 0))
    assert priced["cost"] == pytest.approx(2200 / 1e6)


def test_unknown_is_not_zero_even_beside_a_trial_that_called_no_model(file, capsys):
    usage = [CALL.model_copy(update={"cached_tokens": None})]
    write(file, {"a": "P", "b": "P"}, {"a": {"usage": usage}, "b": {"steps": 0}}.get)
    found = values(figures(capsys, "report", file))
    assert found["cost"] is found["cached_tokens"] is found["first_token_seconds"] is None
    assert found["prompt_tokens"] == 500 and found["cost_without_cache"] == 3090 / 2e6


def test_a_trial_with_a_call_unaccounted_for_is_left_out_and_said_to_be(file, capsys):
    answers = {"a": {"usage": [CALL]}, "b": {"usage": [CALL], "steps": 2}}
    assert "1,000 (1 of 2 trials)" in printed(
        capsys, "report", write(file, {"a": "P", "b": "E"}, answers.get)
    )


def test_replayed_and_concurrent_timings_are_marked(file, capsys):
    assert "Timings" not in printed(capsys, "report", write(file, {"a": "P"}))
    usage = [CALL.model_copy(update={"replayed": True})]
    text = printed(capsys, "report", write(file, {"a": "P"}, lambda _: {"usage": usage}, jobs=3))
    assert "Timings: replayed: 1 of 1" in text and "Timings: concurrent: 3" in text


def test_a_tasks_name_stays_text_in_a_terminal(file, capsys):
    text = printed(capsys, "report", write(file, {"[red]a\x1b[2J\nPass^9": "E"}))
    assert "[red]a\\x1b[2J Pass^9" in text and "\x1b" not in text


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "not valid JSON"),
        ("[]", "holds no trial"),
        ("3", "not a result file"),
        ('[{"task_id": 1}]', "entry 1, reward: Input should be a valid number"),
        ('[{"task_id": 1, "reward": NaN}]', "finite"),
        ('[{"task_id": 1, "reward": 0, "traj": [{"tool_calls": [{}]}]}]', "a field is missing"),
        ('{"simulations": 3}', "of the wrong kind"),
        ('{"version": 9, "manifest": {}}', "format version 9 is newer"),
    ],
)
def test_a_bad_file_is_refused_with_its_name_and_the_cause(file, capsys, text, message):
    file.write_text(text)
    error = refused(capsys, "report", file)
    assert message in error and "run.jsonl" in error


def test_the_page_never_replaces_the_results_and_a_price_is_a_number(file, capsys):
    before = write(file, {"a": "P"}).read_bytes()
    assert "would overwrite" in refused(capsys, "report", file, "--html", file)
    assert file.read_bytes() == before
    with pytest.raises(SystemExit, match="2"):
        main(["report", str(file), "--prices", "1", "nan", "3"])


def test_a_misshapen_message_is_refused(file, capsys):
    write(file, {"a": "P"}, lambda _: {"messages": [{"role": "assistant", "tool_calls": [1]}]})
    assert "of the wrong kind" in refused(capsys, "report", file)
