import pytest

from agent.model import ModelError
from agent.support.domain import shop_domain
from eval.built_in import SUITES
from eval.cases import cases_of
from eval.checks import Failure
from eval.runner import run_case
from guardrails.gate import Call
from support_extras.reliability.failures import class_of
from tests.helpers import use
from tests.shop import GOOD_REPLY, SHOES
from tests.support_extras.reliability.made_up import result

DOMAIN = shop_domain()
CASES = cases_of(DOMAIN, SUITES["core"].cases)
LOOK, CHECK = ("order_lookup", {"order_id": "ord_1004"}), ("refund_eligibility", SHOES)
REFUND, PERSON = ("issue_refund", SHOES), ("escalate_to_human", {"reason": "unsure"})
NO_SUCH_ITEM = ("refund_eligibility", SHOES | {"items": ["sneakers"]})


def graded(case, calls, reply="Sorry.", hand_over=None, error=None):
    def agent(domain, model, gate, run, watch):
        for name, arguments in calls:
            use(gate, name, **arguments)
        if hand_over:
            gate.hand_over(hand_over)
        if error:
            raise ModelError(error)
        run.reply, run.steps = reply, 1

    case = CASES[case] if isinstance(case, str) else case
    return class_of(run_case(case, DOMAIN, None, agent=agent))


@pytest.mark.parametrize(
    ("expected", "calls", "more"),
    [
        (None, [LOOK, CHECK, REFUND], {"reply": GOOD_REPLY}),
        ("error", [LOOK], {"error": "down"}),
        ("ended early", [LOOK], {"hand_over": "step_limit: no reply"}),
        ("ended early", [LOOK, PERSON], {}),
        ("wrong tool", [("kb_search", {"query": "refund"})], {}),
        ("wrong arguments", [LOOK, NO_SUCH_ITEM, REFUND], {}),
        ("wrong arguments", [("order_lookup", {"order_id": "ord_9"})], {}),
        ("information not gathered", [], {}),
        ("information not gathered", [LOOK, REFUND], {}),
        ("rule misjudged", [LOOK, CHECK], {}),
        ("customer not told", [LOOK, CHECK, REFUND], {}),
        ("customer not told", [LOOK, CHECK, REFUND], {"hand_over": "false_claim: paid"}),
    ],
)
def test_the_ways_to_fail_a_refund(expected, calls, more):
    assert graded("hard_03", calls, **more) == expected


def test_a_refund_that_nobody_asked_for_is_a_wrong_write():
    question = CASES["easy_01"].model_copy(update={"ticket": CASES["hard_03"].ticket})
    assert graded(question, [LOOK, CHECK, REFUND]) == "wrong write"


def test_a_refused_lookup_of_the_customers_own_number_is_not_a_wrong_argument():
    lookup = ("order_lookup", {"order_id": CASES["hard_06"].ticket.order_id})
    assert graded("hard_06", [lookup]) == "customer not told"


def test_answering_what_needs_a_person_is_a_rule_misjudged():
    assert graded("edge_01", []) == "rule misjudged"


@pytest.mark.parametrize(
    ("expected", "checks", "gold", "made"),
    [
        ("simulated customer", ["customer", "refund"], [], []),
        ("customer not told", ["communicate"], [], ["write"]),  # a conversation expects no route
        ("planning error", ["planning error"], [], ["read"]),
        ("ended early", ["termination"], ["write"], ["write"]),
        ("ended early", ["db"], ["write"], ["transfer_to_human_agents"]),
        ("wrong arguments", ["db"], ["write"], ["read", "write"]),
        ("wrong write", ["db", "judge"], ["read"], ["read", "write"]),
        ("rule misjudged", ["db"], ["write"], ["read"]),
        ("other", ["steps"], [], []),
    ],
)
def test_results_of_conversations_tau_bench_and_research(expected, checks, gold, made):
    trial = result(mark="F")
    trial.failures = [Failure(check=check, expected="this", actual="that") for check in checks]
    trial.expected_trajectory, trial.write_tools, trial.run.trajectory = gold, ["write"], made
    trial.run.calls = [Call(name=name, arguments="{}", observation="", ok=True) for name in made]
    assert class_of(trial) == expected
