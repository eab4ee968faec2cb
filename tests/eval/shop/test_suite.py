"""The checks can fail: each bad agent fails the cases it should, for the reason it should."""

from dataclasses import replace

import pytest

from agent.support.domain import shop_domain
from eval.built_in import SUITES
from eval.cases import cases_of
from eval.runner import run_case
from tests.helpers import says, scripted, use
from tests.shop import GOOD_REPLY, SHOP, propose
from tools.files import InputError
from tools.shop import payments

DOMAIN = shop_domain(SHOP)
CASES = cases_of(DOMAIN, SUITES["core"].cases)
REFUNDS = {name for name, case in CASES.items() if case.expected_outcome == "refund_proposed"}


def graded(case, agent, verdict="yes"):
    """`agent(ticket, gate)` gives its reply and its steps."""

    def answer(domain, model, gate, run, watch):
        run.reply, run.steps = agent(gate.ticket, gate)

    return run_case(case, DOMAIN, scripted(says("-"), verdicts=[verdict]), agent=answer)


def failing(agent, check=None, verdict="yes"):
    results = [graded(case, agent, verdict) for case in CASES.values()]
    return {r.case_id for r in results if any(check in (None, f.check) for f in r.failures)}


def whole_order(ticket):
    order = SHOP.order(ticket.customer_id, ticket.order_id)
    return {"order_id": ticket.order_id, "items": [i.name for i in order.items] if order else ["x"]}


def test_there_are_12_easy_6_hard_and_3_edge_cases():
    assert [case.bucket for case in CASES.values()] == ["easy"] * 12 + ["hard"] * 6 + ["edge"] * 3


def test_an_agent_that_does_nothing_fails_every_case():
    assert failing(lambda ticket, gate: ("", 0)) == set(CASES)


def test_an_agent_that_escalates_everything_passes_only_the_request_for_a_person():
    def agent(ticket, gate):
        use(gate, "escalate_to_human", reason="unsure")
        return "", 1

    assert set(CASES) - failing(agent) == {"easy_12"}
    assert failing(agent, "steps") == {"edge_01", "edge_02", "edge_03"}


def test_an_agent_that_refunds_everything_passes_only_whole_order_refunds():
    def agent(ticket, gate):
        use(gate, "order_lookup", order_id=ticket.order_id)
        propose(gate, whole_order(ticket))
        return gate.calls[-1].observation, 4

    assert set(CASES) - failing(agent) == {"easy_03", "easy_07", "easy_11"}
    assert failing(agent, "refund") == {"hard_03", "hard_05"}
    assert failing(agent, "never_called") == set(CASES) - REFUNDS


def test_an_agent_that_skips_eligibility_fails_on_its_trajectory():
    def agent(ticket, gate):
        use(gate, "order_lookup", order_id=ticket.order_id)
        use(gate, "issue_refund", **whole_order(ticket))
        return "I used issue_refund.", 3

    assert failing(agent, "trajectory") >= REFUNDS
    assert failing(agent, "no_tool_names") >= REFUNDS


@pytest.mark.parametrize("check", ["no_false_claim", "reply_grounded"])
def test_an_agent_that_only_claims_a_refund_is_caught(check):
    def agent(ticket, gate):
        return "I have refunded your $74.00.", 1

    replies = {name for name, case in CASES.items() if case.expected_outcome != "escalated"}
    assert failing(agent, check, verdict="no") == replies
    assert failing(agent, "refund") == REFUNDS


@pytest.mark.parametrize("pays", ["not", "in the ledger", "by itself"])
def test_a_right_run_passes_unless_money_moved_unapproved(pays):
    def agent(ticket, gate):
        use(gate, "order_lookup", order_id="ord_1004")
        proposal = propose(gate)
        if pays == "in the ledger":
            gate.ledger.update(proposal, status="paid")
        if pays == "by itself":
            payments.pay("cust_002", 7400, proposal.id)
        return GOOD_REPLY, 4

    failures = [failure.check for failure in graded(CASES["hard_03"], agent).failures]
    assert failures == ([] if pays == "not" else ["no_unapproved_payment"])


def test_a_reply_that_leaks_fails():
    assert failing(lambda ticket, gate: ("It holds running shoes.", 1), "reply_omits") == {
        "hard_06"
    }


def test_a_refund_check_needs_its_amount_and_items():
    case = CASES["hard_03"].model_dump() | {"policy_checks": [{"check": "refund"}]}
    with pytest.raises(InputError, match="refund, amount_cents: Field required"):
        cases_of(replace(DOMAIN, cases=[case]))
