"""A good answer in other words passes, and a wrong or an empty one fails."""

import json

import pytest

from agent.domain import answer, opening
from agent.support.domain import shop_domain
from eval.built_in import BUILT_IN, load_cases
from eval.runner import run_case
from tests.helpers import ROOT, call, calls, says, scripted
from tools.shop import load_shop

CASES = {c.case_id: c for c in load_cases() + load_cases(BUILT_IN.with_name("everyday.json"))}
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


def failures(case, *script, shop=None):
    domain, model = shop_domain(shop), scripted(*script)
    return run_case(
        case, lambda *a: answer(domain, model, *a), domain.tools, domain=domain
    ).failures


@pytest.mark.parametrize("name, made, right, wrong", REPLIES, ids=[row[0] for row in REPLIES])
def test_both_ways(name, made, right, wrong):
    steps = [calls(call(*one)) for one in made]
    for reply in right:
        assert failures(CASES[name], *steps, says(reply)) == [], reply
    for reply in [*wrong, "OK.", ""]:
        assert failures(CASES[name], *steps, says(reply)), reply


def test_a_large_models_good_runs_all_pass():
    file = ROOT.parent / "shared/data/large-model/runs.jsonl"
    if not file.exists():
        pytest.skip("the large model's runs are not in this repository")
    unseen = {c.case_id: c for c in load_cases(ROOT / "eval/unseen/held_out.json")}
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
