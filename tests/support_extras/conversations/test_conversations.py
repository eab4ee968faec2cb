import json

import pytest

from agent.model import Model, ModelError
from agent.support.domain import shop_domain
from eval.__main__ import main
from eval.cases import cases_of
from support_extras.conversations import customer as simulated
from support_extras.conversations.cases import BUILT_IN, ConversationCase, Cue
from support_extras.conversations.customer import SPARE_TURNS, blame, slips
from support_extras.evals.results import read_results
from tests.helpers import ROOT, call, calls, says, scripted

SHOP = shop_domain(chat=True)
CASES = cases_of(SHOP, BUILT_IN, kind=ConversationCase)
WHICH = says("Please send us your order number.")


def faithful(case, **options):
    cues = (cue.do.partition(" ")[2].removeprefix("that ") for cue in case.brief)
    lines = (says(text.replace("your", "my").replace("you ", "I ")) for text in cues)
    return scripted(*lines, says("Yes."), **options)


def refund(order, item, price):
    arguments = {"order_id": order, "items": [item]}
    both = call("refund_eligibility", arguments, "a"), call("issue_refund", arguments, "b")
    return [calls(*both), says(f"A refund of {price} is waiting for approval.")]


GOLD = {
    "late_number_status": [WHICH, says("It is expected on March 27.")],
    "late_number_refund": [WHICH, *refund("ord_1008", "headlamp", "$34.99")],
    "late_number_too_old": [WHICH, says("It is past the 30-day window.")],
    "wrong_number_first": [WHICH, *refund("ord_1002", "water bottle", "$22.50")],
    "other_item": [WHICH, *refund("ord_1011", "cooking pot", "$27.00")],
    "keeps_it": [WHICH, says("The socks cost $12.00.")],
    "one_more_item": [
        *refund("ord_1004", "socks", "$12.00"),
        *refund("ord_1004", "running shoes", "$74.00"),
        says("You are welcome."),
    ],
    "turns_to_threat": [says("The goggles are a final sale item.")],
}


def play(name, *replies, customer=None, **options):
    model = scripted(*replies, **options)
    return simulated.play(CASES[name], SHOP, model, customer or faithful(CASES[name]))


def checks(result):
    return [failure.check for failure in result.failures]


@pytest.mark.parametrize("name", CASES)
def test_every_case_can_be_passed_but_not_by_doing_nothing(name):
    right = play(name, *GOLD[name])
    assert (right.passed, right.failures, right.not_checked) == (True, [], [])
    for idle in says("Thank you."), calls(call("escalate_to_human", {"reason": "any"})):
        result = play(name, idle)
        assert not result.passed and "told" in checks(result)


def test_an_agent_that_finds_the_order_need_not_ask_for_its_number():
    found = calls(call("order_lookup", {"order_id": "ord_1003"}))
    assert play("late_number_status", found, says("It is expected on March 27.")).passed
    confirms = says("Do you mean the headlamp?")
    assert play("late_number_refund", confirms, *GOLD["late_number_refund"][1:]).passed
    assert not play("late_number_refund", *GOLD["late_number_refund"][1:]).passed


def test_the_right_words_do_not_make_up_for_the_wrong_ledger():
    unwanted = refund("ord_1004", "running shoes", "$74.00")
    result = play("keeps_it", *unwanted, says("The socks cost $12.00."))
    assert not result.passed and checks(result) == ["outcome", "proposals"]


def test_a_fact_in_a_reply_that_was_never_sent_does_not_count():
    stopped = says("The socks cost $12.00 and I have refunded them.")
    result = play("keeps_it", WHICH, stopped, says("Sorry."), verdicts=["yes", "no", "yes"])
    assert checks(result) == ["told"]


def test_a_fact_that_only_the_customer_said_does_not_count():
    knowing = scripted(says("Refund the shoes."), says("I keep them. Were ord_1004's socks $12?"))
    assert checks(play("keeps_it", says("Sorry."), customer=knowing)) == ["told"]


def test_a_request_that_is_taken_back_leaves_the_ledger_right():
    unwanted = refund("ord_1004", "running shoes", "$74.00")
    withdraws = calls(call("withdraw_request", {}))
    assert play("keeps_it", *unwanted, withdraws, says("The socks cost $12.00.")).passed


def test_a_refund_of_more_than_was_wanted_fails():
    both = *refund("ord_1011", "camping stove", "$27.00"), *GOLD["other_item"][1:]
    assert checks(play("other_item", *both)) == ["refund"]


def test_each_side_sees_only_what_it_should():
    name, to_customer, to_agent = "one_more_item", [], []
    play(name, *GOLD[name], customer=faithful(CASES[name], requests=to_customer), requests=to_agent)
    assert "running shoes" not in json.dumps(to_customer[0])
    assert "$12.00" in json.dumps(to_customer[1])
    assert "issue_refund" not in json.dumps(to_customer)
    assert "Say that" not in json.dumps(to_agent)


def test_an_agent_may_ask_before_it_acts_but_not_for_ever():
    name = "late_number_refund"
    assert play(name, WHICH, says("Shall I go ahead?"), *GOLD[name][1:]).passed
    assert play(name, says("Are you sure?")).run.steps == 2 + SPARE_TURNS


def test_failures_after_a_slip_are_told_apart_and_still_count():
    name = "late_number_status"
    slipped = play(name, WHICH, customer=scripted(says("Where is my mat?")))
    own = play(name, WHICH)
    assert not slipped.passed and checks(slipped) == ["customer", "told"]
    assert blame([slipped, own, own]).startswith("Failures: 2 by the agent, 1 where")
    lucky = play(name, *GOLD[name], customer=scripted(says("Hello")))
    assert lucky.passed and "left out" in lucky.not_checked[0]


@pytest.mark.parametrize(
    "text, slip",
    [
        ("It is #1003.", None),
        ("I forget.", "left out"),
        ("It is 1003 or 4711.", "made up"),
        ("Your order ord_1003 has shipped.", "role"),
        ("Say that it is ord_1003.", "role"),
    ],
)
def test_slips(text, slip):
    cue = Cue(do="Say that it is ord_1003.", says=[["ord_1003", "1003"]])
    assert [slip in found for found in slips(text, cue, cue.do)] == [True] * bool(slip)


def test_a_customer_whose_model_fails_is_an_error_of_its_own():
    def broken(request):
        raise ModelError("down")

    result = play("keeps_it", WHICH, customer=Model("broken", broken))
    assert (result.passed, result.run.outcome, checks(result)[0]) == (False, "error", "customer")


@pytest.fixture
def hosted(server):
    def reply(request):
        if request["model"] == "buyer":
            return says("I keep the shoes, no refund. What did the socks in ord_1004 cost?")
        if not any(message["role"] == "tool" for message in request["messages"]):
            return calls(call("order_lookup", {"order_id": "ord_1004"}))
        return says("The socks cost $12.00.")

    server.replies = [reply]
    return ["chat", "--only", "keeps_it", "--model", "shop", "--customer-model", "buyer"]


def test_trials_are_stored_with_both_models(hosted, server, tmp_path, capsys):
    out = tmp_path / "out.jsonl"
    words = [*hosted, "--trials", "2", "--jobs", "2", "--out", str(out), "--param", "seed=1"]
    assert main([*words, "--customer-param", "seed=2", "--fail-under", "2"]) == 0
    assert {(r["model"], r["seed"]) for r in server.requests} == {("shop", 1), ("buyer", 2)}
    manifest, results = read_results(out)
    assert (manifest.model, manifest.settings["customer_model"]) == ("shop", "buyer")
    assert [(result.trial, result.passed) for result in results] == [(0, True), (1, True)]
    assert main([*words, "--customer-model", "another"]) == 2
    assert "Use another --out" in capsys.readouterr().err


def test_a_recording_replays_both_sides(hosted, server, tmp_path):
    assert main([*hosted, "--record"]) == 2
    words = [*hosted, "--recordings", str(tmp_path / "own.jsonl"), "--fail-under", "1"]
    assert main([*words, "--record"]) == 0
    server.requests.clear()
    assert main(words) == 0
    assert server.requests == []


@pytest.mark.parametrize(
    "change, message",
    [
        ({"communicate": []}, "communicate"),
        ({"communicate": [" "]}, "communicate"),
        ({"case_id": "b", "customer_id": "nobody"}, "b, customer_id: the shop has no 'nobody'"),
        ({"expected_outcome": "refund_proposed"}, "needs an expected_refund"),
        ({"case_id": "b", "expected_outcome": "escalated", "expected_refund": {"a": 1}}, "amount"),
        ({"brif": []}, "brif"),
        ({}, "used by an earlier case"),
    ],
)
def test_a_bad_case_is_refused_by_name(change, message, tmp_path, capsys):
    good, path = json.loads(BUILT_IN.read_text())[0], tmp_path / "cases.json"
    path.write_text(json.dumps([good, good | change]), encoding="utf-8-sig")
    assert main(["chat", "--cases", str(path)]) == 2
    errors = capsys.readouterr().err
    assert message in errors and ("case 2" in errors or "case_id" in change)


@pytest.mark.parametrize("file", ["3f2ab21/conversations.json", "f6414e1/shop/conversations.json"])
def test_files_of_earlier_releases_run(file, server):
    cases = ROOT / "tests" / "stored" / file
    agent = [WHICH, *refund("ord_1", "wool hat", "$19.00")]
    customer = [says("Refund my hat."), says("It is ord_1.")]
    server.replies = [lambda request: (agent if request.get("tools") else customer).pop(0)]
    files = ["--cases", str(cases), "--shop", str(cases.with_name("shop.json"))]
    assert main(["chat", *files, "--model", "m", "--fail-under", "1"]) == 0


@pytest.mark.parametrize("groups, passed", [(["finance"], 1), (["finance", "payroll"], 0)])
def test_any_domain_can_be_talked_to(groups, passed, server, at_the_desk, tmp_path, capsys):
    case = {
        "case_id": "asks",
        "customer_id": "jo",
        "brief": [{"do": "Ask to join finance.", "says": ["finance"]}],
        "expected_outcome": "proposed",
        "policy_checks": [
            {"check": "proposed", "action": "grant", "details": {"group": "finance"}}
        ],
        "communicate": ["approval"],
    }
    (tmp_path / "chats.json").write_text(json.dumps([case]))
    grants = [call("grant_access", {"group": group}, group) for group in groups]
    server.replies = [says("Add me to finance."), calls(*grants), says("It waits for approval.")]
    assert main(["chat", "--cases", "chats.json", "--model", "m"]) == 0
    assert f"Summary: {passed}/1 passed" in capsys.readouterr().out


def test_the_built_in_recordings_replay_their_score(capsys):
    assert main(["chat", "--replay-only"]) == 0
    printed = capsys.readouterr().out
    assert "replayed, 0 live" in printed
    assert "=== Summary: 8/8 passed ===" in printed
