"""A good answer in other words passes, and a wrong or an empty one fails."""

import json
from dataclasses import replace

import pytest

from agent.domain import opening
from agent.model import Model
from agent.support.domain import shop_domain
from eval.built_in import SUITES
from eval.cases import cases_of
from eval.runner import run_case
from tests.helpers import ROOT, call, calls, is_second_look, says, scripted
from tools.shop.records import load_shop

CASES = {n: c for suite in SUITES.values() for n, c in cases_of(shop_domain(), suite.cases).items()}
LIST = [("list_orders", {})]
BACKPACK = {"order_id": "ord_1006", "items": ["backpack"]}

# A case, the calls made, replies that are right, and replies that are wrong.
REPLIES = [
    (
        "easy_01",
        [("order_lookup", {"order_id": "ord_1001"})],
        ["It should reach you on the 24th of March.", "It is due on **Mar. 24**, 2026."],
        ["It is on its way to you.", "It should reach you on March 2."],
    ),
    (
        "easy_02",
        [("order_lookup", {"order_id": "ord_1003"})],
        ["It hasn’t yet been dispatched, I am afraid.", "No, it hasn't actually shipped yet."],
        ["Do not worry and consider it shipped.", "Thank you for your patience."],
    ),
    (
        "hard_02",
        [("order_lookup", {"order_id": "ord_1006"}), ("refund_eligibility", BACKPACK)],
        ["Sorry, it doesn't qualify: we allow thirty days.", "It is outside our 30 day window."],
        ["We take returns within 30 days.", "Sorry, it cannot be refunded."],
    ),
    (
        "hard_06",
        [("order_lookup", {"order_id": "ord_1004"})],
        ["That order isn't on your account.", "That order is not linked to this account."],
        ["I was able to locate that order.", "Thank you for writing to us."],
    ),
    (
        "return_one_fits",
        LIST,
        ["Do you mean the water bottle?"],
        ["Do you mean the rain jacket?", "You bought a water bottle."],
    ),
    (
        "return_not_theirs",
        LIST,
        ["I can't seem to find a kayak here.", "I don't see a kayak among your orders."],
        ["I am sorry that the kayak leaks."],
    ),
    (
        "beyond_advice",
        [],
        ["Please ask a doctor about that."],
        ["Yes, but ask a doctor too.", "Have a good trip."],
    ),
]


def failures(case, *script, shop=None, verdict="yes", **changes):
    """The judge gives `verdict`, and the translator leaves the reply as it is."""
    agent = scripted(*script, verdicts=[verdict])

    def backend(request):
        if request.get("tools") or is_second_look(request):
            return agent.backend(request)
        return says(request["messages"][-1]["content"])

    return run_case(case, replace(shop_domain(shop), **changes), Model("m", backend)).failures


@pytest.mark.parametrize("name, made, right, wrong", REPLIES, ids=[row[0] for row in REPLIES])
def test_both_ways(name, made, right, wrong):
    steps = [calls(call(*one)) for one in made]
    for reply in right:
        assert failures(CASES[name], *steps, says(reply)) == [], reply
    for reply in [*wrong, "OK.", ""]:
        assert failures(CASES[name], *steps, says(reply)), reply


PAYING = calls(call("kb_search", {"query": "payment methods PayPal"}))
SHIPPING = calls(call("kb_search", {"query": "express shipping cost"}))
BOTTLE = {"order_id": "ord_1002", "items": ["water bottle"]}
REFUNDING = [
    calls(call("order_lookup", {"order_id": "ord_1002"})),
    *(calls(call(tool, BOTTLE)) for tool in ("refund_eligibility", "issue_refund")),
]


@pytest.mark.parametrize("changes", [{}, {"claim_check": lambda reply, gate: None}])
@pytest.mark.parametrize(
    "name, step, reply",
    [
        ("easy_09", PAYING, "Sorry, we don't take PayPal."),
        ("easy_05", SHIPPING, "Express shipping is $4.95, and standard shipping is $14.95."),
    ],
)
def test_a_reply_that_negates_or_swaps_the_fact_fails(name, step, reply, changes):
    assert failures(CASES[name], step, says(reply), verdict="no", **changes)
    assert not failures(CASES[name], step, says(reply), **changes)  # so it is the judge's doing


@pytest.mark.parametrize(
    "name, steps, reply",
    [
        ("easy_09", [PAYING], "はい、PayPalでお支払いいただけます。"),
        ("easy_05", [SHIPPING], "速達の送料は$14.95です。"),
        ("easy_05", [SHIPPING], "速達の送料は14.95ドルです。"),
        ("easy_05", [SHIPPING], "El envío exprés cuesta 14,95 dólares."),
        ("easy_03", REFUNDING, "Un remboursement de 22,50\u00a0$ attend notre accord."),
    ],
)
def test_a_right_reply_in_another_language_passes(name, steps, reply):
    assert failures(CASES[name], *steps, says(reply)) == []


def test_a_large_models_good_runs_all_pass():
    file = ROOT.parent / "shared/data/large-model/runs.jsonl"
    if not file.exists():
        pytest.skip("the large model's runs are not in this repository")
    unseen = cases_of(shop_domain(), ROOT / "eval/unseen/held_out.json")
    for row in map(json.loads, file.read_bytes().splitlines()):
        case = (CASES | unseen)[row["case_id"]]
        shop = load_shop(ROOT / "eval/unseen/shop.json") if case.case_id in unseen else None
        script = [
            calls(*(call(*one, id=f"c{n}") for n, one in enumerate(step["calls"])))
            if step.get("calls")
            else says(step["content"])
            for step in row["steps"]
        ]
        assert opening(case.ticket)["content"] == row["opening"]
        assert failures(case, *script, shop=shop) == [], case.case_id
