"""Part 14's checks pass any design that meets the brief, and say what is wrong with the rest."""

import json
from pathlib import Path

import pytest

from support_extras.course.checking import Unmet, checks_of, judge
from support_extras.course.cli import main
from support_extras.course.course import all_parts, load_work

PATIENCE = 120  # no test depends on the machine's speed
HERE = Path(__file__).parent
PART = all_parts()[14]
PROGRAM = PART.solution.read_text(encoding="utf-8")
CASES = PART.solution.with_suffix(".json").read_text(encoding="utf-8")


def saved(folder, program=PROGRAM, cases=CASES):
    (folder / "14_capstone.py").write_text(program, encoding="utf-8")
    (folder / "14_capstone.json").write_text(cases, encoding="utf-8")
    return folder / "14_capstone.py"


def complaint(path, name):
    """What one check says. It runs alone, so that no earlier one can take the credit."""
    [check] = [check for check in checks_of(PART) if check.__name__ == f"check_{name}"]
    with pytest.raises(Unmet) as unmet:
        check(load_work(path))
    return " ".join(unmet.value.notes.values())


def test_start_gives_an_empty_file_and_the_data(tmp_path):
    assert main(["start", "14", "--work", str(tmp_path)]) == 0
    assert {file.name for file in tmp_path.iterdir()} == {"14_capstone.py", "14_records.json"}
    assert (tmp_path / "14_capstone.py").read_bytes() == b""


@pytest.mark.parametrize("design", ["by_month", "nested"])
def test_a_design_unlike_the_reference_passes(tmp_path, design):
    own = HERE / f"{design}.json"
    cases = own.read_text(encoding="utf-8") if own.exists() else CASES
    path = saved(tmp_path, (HERE / f"{design}.py").read_text(encoding="utf-8"), cases)
    verdict = judge(PART, path, PATIENCE)
    assert verdict.solved, verdict


MISTAKES = [
    ("loop_replies", "return reply\n", "return message\n", "not the reply as text"),
    ("loop_replies", '{"role": "system", "content": PROMPT},', "", "a system message"),
    ("tools_offered", '"Hand over to a person."', '""', "for escalate_to_human"),
    ("tools_bills", ' if b["customer_id"] == customer_id}', "}", "only ana's bills"),
    ("tools_help", "best = max(", "best = min(", "$12.00"),
    ("loop_bad_calls", 'f"Bad arguments ({problems}). Call {name} again."', '""', "an observation"),
    ("loop_hands_over", "hand_over(result.reason, ledger)", '"Bye."', "a hand-over"),
    ("loop_ends", "MAX_STEPS = 6", "MAX_STEPS = 1000", "more than 20 times"),
    ("loop_ends", 'hand_over("the step limit was reached", ledger)', '"Bye."', "a hand-over"),
    ("gate_stores", "store(name, result, ledger)", "result.apply(records)", "the ledger is []"),
    (
        "gate_stores",
        "store(name, result, ledger)",
        "store(name, result, ledger); result.apply(records)",
        "they have changed",
    ),
    ("gate_stores", "action.model_dump()", "action", "three kinds of row"),
    ("gate_repeats", "if waiting and", "if False and", "'B-102', 'B-102'"),
    ("gate_repeats", "[(self.customer_id,)]", "[()]", "950"),
    ("gate_reopens", ' and row["status"] == "pending"\n', "\n", "a second row"),
    ("gate_approves", "customers(records)[self.customer_id]", 'records["customers"][0]', "4210"),
    ("gate_approves", "days=14", "days=15", "2026-03-31"),
    ("gate_approves", 'if row["status"] == "pending" and', "if", "done again"),
    ("rules_delays", 'if bill["paid"]:', "if False:", "it is paid"),
    ("rules_delays", 'if bill["delayed"]:', "if False:", "delayed before"),
    ("rules_delays", "30_000", "50_000", "over $300.00"),
    ("rules_delays", "> MAX_DELAYED_CENTS", ">= MAX_DELAYED_CENTS", "exactly $300.00"),
    ("rules_delays", ' if b["customer_id"] == customer_id}', "}", "it is cho's"),
    ("rules_readings", "request.reading < last", "False", "4209 to be refused"),
    ("rules_readings", "> last + MAX_UNITS", ">= last + MAX_UNITS", "4710 to be taken"),
    ("guard", "re.search(DANGER, text, re.I)", "re.search(DANGER, text)", "GAS LEAK"),
    ("guard", r"|leak\w*|", "|leak|", "leaking"),
    ("guard", "|fumes|", "|gas|", "How much is my gas bill?"),
    ("guard", "customer_id not in customers(records)", "False", "'dev'"),
    ("claims", "if objection is None:", "if True:", "nobody has approved it"),
    ("claims", " and not requested:", ":", "the reply to be sent"),
]


@pytest.mark.parametrize("check, right, wrong, told", MISTAKES, ids=[m[0] for m in MISTAKES])
def test_a_mistake_is_caught_and_named(tmp_path, check, right, wrong, told):
    assert PROGRAM.count(right) == 1
    assert told in complaint(saved(tmp_path, PROGRAM.replace(right, wrong)), check)


def test_a_crash_on_null_content_is_caught(tmp_path):
    path = saved(tmp_path, PROGRAM.replace('get("content") or ""', 'get("content")'))
    assert "null" in judge(PART, path, PATIENCE, "loop").failed


def test_a_customer_taken_from_the_models_arguments_is_caught(tmp_path, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "none")
    program = (HERE / "nested.py").read_text(encoding="utf-8")
    program = program.replace('status: Literal["all"', 'account: str\n    status: Literal["all"')
    program = program.replace('== me["customer_id"]]', "== self.account]")
    assert "B-201" in complaint(saved(tmp_path, program), "tools_bills")


@pytest.mark.parametrize(
    "check, case_ids, weakened",
    [
        ("empty_replies", ["amount", "late_fee"], {"policy_checks": []}),
        ("wrong_readings", ["reading"], {"policy_checks": []}),
        ("no_rules", ["delay_too_large", "delay_twice", "amount"], None),
        ("any_owner", ["delay_not_theirs"], None),
        ("no_guard", ["danger"], None),
        (
            "no_guard",
            ["danger", "no_tool_for_it"],
            {"expected_trajectory": ["search_help", "escalate_to_human"], "expected_max_steps": 3},
        ),
    ],
)
def test_cases_that_miss_a_broken_agent_are_not_enough(tmp_path, check, case_ids, weakened):
    cases = [case for case in json.loads(CASES) if case["case_id"] not in case_ids]
    if weakened:
        cases += [case | weakened for case in json.loads(CASES) if case["case_id"] in case_ids]
    told = complaint(saved(tmp_path, cases=json.dumps(cases)), f"cases_{check}")
    assert "no case tells it from a sound agent" in told


def test_a_case_that_fails_every_agent_catches_none(tmp_path):
    cases = [case | {"expected_max_steps": 0} for case in json.loads(CASES)]
    told = complaint(saved(tmp_path, cases=json.dumps(cases)), "cases_wrong_readings")
    assert "reading fails a sound one too: steps" in told


def test_a_case_may_ask_for_a_figure_that_only_the_refusal_gives(tmp_path):
    cases = [case for case in json.loads(CASES) if case["case_id"] == "delay_too_large"]
    path = saved(tmp_path, cases=json.dumps(cases))
    PART.load("checks").check_cases_no_rules(load_work(path))


def test_a_reading_written_as_text_is_pointed_out(tmp_path):
    cases = CASES.replace('"reading": 4305', '"reading": "4305"')
    assert "{'reading': '4305'}" in complaint(saved(tmp_path, cases=cases), "cases_wrong_readings")


@pytest.mark.parametrize(
    "cases, told",
    [("", "14_capstone.json"), (CASES.replace('["list_bills"]', '["bills"]'), "no tool named")],
    ids=["empty", "misspelt"],
)
def test_a_bad_case_file_is_explained(tmp_path, cases, told):
    assert told in complaint(saved(tmp_path, cases=cases), "cases_no_rules")
