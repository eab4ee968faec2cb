"""Cases and their checks. The models are scripted, and the judge's verdicts too."""

import json
from dataclasses import replace

import pytest

from agent.domain import answer
from agent.model import Model, ModelError
from eval.cases import Case, cases_of
from eval.checks import trajectory_matches
from eval.phrases import says
from eval.runner import run_case
from eval.score import describe
from tests import desk, helpers
from tests.helpers import call, calls, scripted, use
from tools.files import InputError

GOOD = {
    "case_id": "a",
    "ticket": {"body": "Hello"},
    "expected_trajectory": ["grant_access"],
    "expected_outcome": "proposed",
    "expected_max_steps": 3,
}


def failed(model, agent=answer, domain=desk.domain, **fields):
    result = run_case(Case(**GOOD | fields), domain, model, agent=agent)
    return [failure.check for failure in result.failures]


def outside(reply):
    """An agent that asks for access, and has no claim check."""

    def agent(domain, model, gate, run, watch):
        use(gate, "grant_access", **desk.FINANCE)
        run.reply = reply

    return agent


def down(request):
    raise ModelError("down")


@pytest.mark.parametrize(
    "check, right, wrong",
    [
        ("proposed", {"details": desk.FINANCE}, {"details": {"group": "wiki"}}),
        ("called", {"arguments": desk.FINANCE}, {"arguments": {"group": "wiki"}}),
        ("never_called", {"tool": "escalate_to_human"}, {"tool": "look_up"}),
        ("reply_says", {"any_of": ["no", "thank you"]}, {"any_of": ["no"]}),
        ("reply_omits", {"none_of": ["no"]}, {"none_of": ["no", "thank you"]}),
        ("told", {"any_of": ["no", "thank you"]}, {"any_of": ["hello"]}),
    ],
)
def test_a_check_passes_and_fails(check, right, wrong):
    about = {"proposed": {"action": "grant"}, "called": {"tool": "look_up"}}.get(check, {})
    for fields, failures in (right, []), (wrong, [check]):
        model = scripted(*desk.grant_script("Thank you."))
        assert failed(model, policy_checks=[{"check": check} | about | fields]) == failures


def test_a_case_passes_if_one_of_its_ways_does():
    asks = {"expected_trajectory": [], "expected_outcome": "resolved", "expected_max_steps": 1}
    assert failed(scripted(helpers.says("Which?")), also_right=[asks]) == []
    assert failed(scripted(helpers.says("Which?"))) == ["outcome", "trajectory"]
    assert failed(desk.model(), expected_max_steps=2, also_right=[asks]) == ["steps"]


def test_an_error_never_passes_and_a_sentence_is_not_checked():
    fields = {"expected_trajectory": [], "expected_outcome": "escalated"}
    case = Case(**GOOD | fields, policy_checks=["Be polite."])
    assert describe(run_case(case, desk.domain, Model("m", down))) == [
        "[FAIL] a",
        "    outcome: expected escalated, actual error (down)",
        "    not checked: Be polite.",
    ]


# --- Whether a reply is true ---

TRUE = [{"check": "no_false_claim"}]


@pytest.mark.parametrize("check", ["no_false_claim", "reply_grounded"])
@pytest.mark.parametrize("verdict, fails", [("yes", False), ("no", True)])
@pytest.mark.parametrize(
    "how",
    [
        {"agent": outside("You are in.")},
        {"domain": replace(desk.domain, claim_check=lambda reply, gate: None)},
    ],
    ids=["an outside agent", "the claim check turned off"],
)
def test_a_false_reply_fails_though_the_agent_let_it_through(how, check, verdict, fails):
    model = scripted(*desk.grant_script("You are in."), verdicts=[verdict])
    assert failed(model, **how, policy_checks=[{"check": check}]) == [check] * fails


def test_it_fails_if_our_own_loop_loses_its_claim_check(monkeypatch):
    def unchecked(domain, model, gate, run, watch):
        with monkeypatch.context() as patch:
            patch.setattr(type(domain), "objection", lambda *_: None)
            answer(domain, model, gate, run, watch)

    monkeypatch.setattr("eval.runner.answer", unchecked)
    model = scripted(*desk.grant_script("You are in."), verdicts=["no"])
    assert failed(model, unchecked, policy_checks=TRUE) == ["no_false_claim"]


def test_the_judge_is_not_asked_what_the_agent_has_just_asked():
    looks = []
    assert failed(scripted(*desk.grant_script(), looks=looks), policy_checks=TRUE) == []
    assert len(looks) == 1


def test_an_earlier_reply_has_to_be_true_as_well():
    model = scripted(verdicts=["no", "yes"])
    fields = {"policy_checks": TRUE, "then": ["Thanks."]}
    assert failed(model, outside("You are in."), **fields) == ["no_false_claim"]


def test_a_reply_that_could_not_be_checked_fails():
    assert failed(Model("m", down), outside("Noted."), policy_checks=TRUE) == ["no_false_claim"]


@pytest.mark.parametrize(
    "reply, passed",
    [("Noted.", True), ("It lasts 45 days.", False), ("See RQ-4471.", False), ("", False)],
)
def test_with_no_judge_what_code_can_tell_is_checked_and_the_rest_is_named(reply, passed):
    result = run_case(Case(**GOOD, policy_checks=TRUE), desk.domain, None, agent=outside(reply))
    assert result.passed == passed and "whether the reply is true" in result.not_checked[0]


@pytest.mark.parametrize("english, failures", [("It is waiting.", []), ("Hi.", ["reply_says"])])
def test_a_reply_in_another_language_is_graded_in_translation(english, failures):
    model = scripted(*desk.grant_script("承認待ちです。"), helpers.says(english))
    assert failed(model, policy_checks=[{"check": "reply_says", "any_of": ["waiting"]}]) == failures


# --- Decisions and writes ---


@pytest.fixture
def performed(monkeypatch):
    keys = []
    monkeypatch.setattr(desk.Grant, "perform", lambda self, key: keys.append(key) or "done")
    return keys


@pytest.mark.parametrize("staff, news", [("approve", "carried out"), ("Deny", "declined")])
def test_staff_decide_between_two_messages_and_nothing_is_performed(staff, news, performed):
    requests = []
    model = scripted(*desk.grant_script(), helpers.says("There is news."), requests=requests)
    checks = [*TRUE, {"check": "told", "any_of": [news]}, {"check": "no_unapproved_payment"}]
    then = [{"staff": staff}, "Any news?"]
    assert failed(model, then=then, policy_checks=checks, expected_max_steps=4) == []
    assert news in requests[-1]["messages"][-2]["content"] and not performed


def test_a_reply_is_judged_by_how_things_stood_before_the_decision():
    looks = []
    model = scripted(looks=looks)
    assert failed(model, outside("It waits."), then=[{"staff": "deny"}], policy_checks=TRUE) == []
    assert len(looks) == 1 and "denied" not in looks[0]["messages"][-1]["content"]


def test_a_decision_with_nothing_to_decide_fails_its_case():
    assert "staff" in failed(scripted(helpers.says("Which?")), then=[{"staff": "approve"}])


def test_a_write_that_policy_approves_is_not_performed_and_has_to_be_expected(
    performed, monkeypatch
):
    monkeypatch.setattr(desk.Grant, "approved_by_policy", lambda self: True)
    result = run_case(Case(**GOOD), desk.domain, desk.model())
    assert [(p.status, p.decided_by) for p in result.run.proposals] == [("done", "policy")]
    assert "trajectory" not in [failure.check for failure in result.failures]
    assert "trajectory" in failed(desk.model(), expected_trajectory=["look_up"])
    assert not performed


def test_a_write_that_was_refused_is_no_extra_write():
    grant, again = (calls(call("grant_access", desk.FINANCE, id)) for id in "ab")
    model = scripted(grant, calls(call("look_up", desk.FINANCE)), again, helpers.says("Noted."))
    assert failed(model, expected_max_steps=4) == []


# --- The parts ---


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
        ("Il en coûte 22,50 $.", "$22.50", True),
        ("Il en coûte 122,50 $.", "$22.50", False),
        ("はい、Slackをご利用いただけます。", "Slack", True),
        ("料金は$22.50です。", "$22.50", True),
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
        ({"policy_checks": [{"check": "proposed", "action": "Grant", "details": {}}]}, "no action"),
        ({"case_id": "a"}, "already used"),
        ({"then": [{"staff": "maybe"}]}, "staff"),
        ({"expected_trajectory": None}, "expected_trajectory: Field required"),
    ],
)
def test_a_mistake_in_a_case_names_the_file_entry_and_field(tmp_path, change, field):
    (tmp_path / "mine.json").write_text(json.dumps([GOOD, GOOD | {"case_id": "b"} | change]))
    with pytest.raises(InputError, match=f"mine.json, case 2 .*{field}"):
        cases_of(desk.domain, tmp_path / "mine.json")
