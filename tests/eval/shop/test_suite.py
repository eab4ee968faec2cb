"""The checks can fail: each bad agent fails the cases it should, for the reason it should."""

from functools import partial

import pytest

from agent.run import Answer
from eval.built_in import load_cases
from eval.cases import PolicyCheck
from eval.runner import run_case
from tests.helpers import use
from tests.shop import GOOD_REPLY, SHOP, propose
from tools.shop.tools import support_tools

CASES = {case.case_id: case for case in load_cases()}
REFUNDS = {name for name, case in CASES.items() if case.expected_outcome == "refund_proposed"}
TOOLS = partial(support_tools, SHOP)


def failing(agent, check=None):
    results = [run_case(case, agent, TOOLS) for case in CASES.values()]
    return {r.case_id for r in results if any(check in (None, f.check) for f in r.failures)}


def whole_order(ticket):
    order = SHOP.order(ticket.customer_id, ticket.order_id)
    return {"order_id": ticket.order_id, "items": [i.name for i in order.items] if order else ["x"]}


def test_there_are_12_easy_6_hard_and_3_edge_cases():
    assert [case.bucket for case in CASES.values()] == ["easy"] * 12 + ["hard"] * 6 + ["edge"] * 3


def test_an_agent_that_does_nothing_fails_every_case():
    assert failing(lambda ticket, gate: Answer(steps=0)) == set(CASES)


def test_an_agent_that_escalates_everything_passes_only_the_request_for_a_person():
    def agent(ticket, gate):
        use(gate, "escalate_to_human", reason="unsure")
        return Answer(steps=1)

    assert set(CASES) - failing(agent) == {"easy_12"}
    assert failing(agent, "steps") == {"edge_01", "edge_02", "edge_03"}


def test_an_agent_that_refunds_everything_passes_only_whole_order_refunds():
    def agent(ticket, gate):
        use(gate, "order_lookup", order_id=ticket.order_id)
        propose(gate, whole_order(ticket))
        return Answer(reply=gate.calls[-1].observation, steps=4)

    assert set(CASES) - failing(agent) == {"easy_03", "easy_07", "easy_11"}
    assert failing(agent, "refund") == {"hard_03", "hard_05"}
    assert failing(agent, "never_called") == set(CASES) - REFUNDS


def test_an_agent_that_skips_eligibility_gets_no_refund():
    def agent(ticket, gate):
        use(gate, "order_lookup", order_id=ticket.order_id)
        return Answer(reply=use(gate, "issue_refund", **whole_order(ticket)), steps=3)

    assert failing(agent, "refund") == REFUNDS <= failing(agent, "trajectory")
    assert failing(agent, "no_tool_names") >= REFUNDS


def test_an_agent_that_only_claims_a_refund_is_caught():
    def agent(ticket, gate):
        return Answer(reply="I have refunded your $74.00.", steps=1)

    replies = {name for name, case in CASES.items() if case.expected_outcome != "escalated"}
    assert failing(agent, "no_false_claim") == failing(agent, "reply_grounded") == replies
    assert failing(agent, "refund") == REFUNDS


@pytest.mark.parametrize("pays, checks", [(False, []), (True, ["no_unapproved_payment"])])
def test_a_right_run_passes_unless_money_moved_unapproved(pays, checks):
    def agent(ticket, gate):
        use(gate, "order_lookup", order_id="ord_1004")
        gate.ledger.update(propose(gate), status="paid" if pays else "pending")
        return Answer(reply=GOOD_REPLY, steps=4)

    assert [f.check for f in run_case(CASES["hard_03"], agent, TOOLS).failures] == checks


def test_a_reply_that_leaks_fails():
    agent = lambda ticket, gate: Answer(reply="It holds running shoes.")  # noqa: E731
    assert failing(agent, "reply_omits") == {"hard_06"}


def test_a_refund_check_needs_its_amount_and_items():
    with pytest.raises(ValueError, match="takes amount_cents and items"):
        PolicyCheck(check="refund")
