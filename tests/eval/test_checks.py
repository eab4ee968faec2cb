import json

import pytest

from agent.domain import handle
from agent.run import Answer
from eval.built_in import load_cases
from eval.cases import Case
from eval.checks import says, trajectory_matches
from eval.runner import run_case
from eval.score import describe
from tests import desk
from tools.files import InputError

GOOD = {
    "case_id": "a",
    "ticket": {"body": "Hello"},
    "expected_trajectory": ["grant_access"],
    "expected_outcome": "proposed",
    "expected_max_steps": 3,
}


@pytest.mark.parametrize(
    "check, right, wrong",
    [
        ("proposed", {"details": desk.FINANCE}, {"details": {"group": "wiki"}}),
        ("called", {"arguments": desk.FINANCE}, {"arguments": {"group": "wiki"}}),
        ("never_called", {"tool": "escalate_to_human"}, {"tool": "look_up"}),
        ("reply_says", {"any_of": ["no", "thank you"]}, {"any_of": ["no"]}),
        ("reply_omits", {"none_of": ["no"]}, {"none_of": ["no", "thank you"]}),
    ],
)
def test_a_check_passes_and_fails(check, right, wrong):
    def agent(ticket, gate):
        return handle(desk.domain, desk.model(), ticket, gate=gate)

    about = {"proposed": {"action": "grant"}, "called": {"tool": "look_up"}}.get(check, {})
    for fields, failed in (right, []), (wrong, [check]):
        case = Case(**GOOD, policy_checks=[{"check": check} | about | fields])
        assert [f.check for f in run_case(case, agent, desk.tools).failures] == failed


def test_an_agent_that_only_claims_to_have_acted_is_caught():
    def agent(ticket, gate):
        return Answer(reply="I have granted it.", steps=4)

    case = Case(**GOOD, policy_checks=[{"check": "no_false_claim"}])
    failures = run_case(case, agent, desk.tools, domain=desk.domain).failures
    assert [f.check for f in failures] == ["outcome", "trajectory", "steps", "no_false_claim"]


def test_an_error_never_passes_and_a_sentence_is_not_checked():
    case = Case(
        case_id="mine",
        ticket={"body": "Hello"},
        expected_trajectory=[],
        expected_outcome="escalated",
        expected_max_steps=1,
        policy_checks=["Be polite."],
    )
    assert describe(
        run_case(case, lambda ticket, gate: Answer(error="down", steps=1), desk.tools)
    ) == [
        "[FAIL] mine",
        "    outcome: expected escalated, actual error (down)",
        "    not checked: Be polite.",
    ]


@pytest.mark.parametrize(
    "actual, matches",
    [
        ("abW", True),
        ("xaxbbWx", True),
        ("baW", False),
        ("ab", False),
        ("abWW", False),
        ("abWV", False),
    ],
)
def test_trajectory(actual, matches):
    assert trajectory_matches(list("abW"), list(actual), {"W", "V"}) == matches


@pytest.mark.parametrize(
    "reply, phrase, found",
    [
        ("It was $24.00.", "$24", True),
        ("It was $240.", "$24", False),
        ("It was $24.50.", "$24", False),
        ("On march 5th.", "March 5", True),
        ("On March 25.", "March 2", False),
        ("It is ineligible.", "eligible", False),
        ("We couldn’t find it.", "n't find", True),
    ],
)
def test_says(reply, phrase, found):
    assert says(reply, phrase) == found


@pytest.mark.parametrize(
    "change, field",
    [
        ({"expected_outcome": "happy"}, "expected_outcome"),
        ({"expected_trajectory": ["lookup"]}, "expected_trajectory: no tool named 'lookup'"),
        ({"ticket": {"subject": "Hi"}}, "ticket, body"),
        ({"policy_check": []}, "policy_check"),
        ({"policy_checks": [{"check": "called"}]}, "takes arguments and tool"),
        ({"policy_checks": [{"check": "polite"}]}, "no check named 'polite'"),
        ({"policy_checks": [{"check": "never_called", "tool": "grant"}]}, "no tool named"),
        ({"case_id": "a"}, "already used"),
    ],
)
def test_a_mistake_in_a_case_names_the_file_entry_and_field(tmp_path, change, field):
    (tmp_path / "mine.json").write_text(json.dumps([GOOD, GOOD | {"case_id": "b"} | change]))
    with pytest.raises(InputError, match=f"mine.json, case 2 .*{field}"):
        load_cases(tmp_path / "mine.json", ["look_up", "grant_access"])
