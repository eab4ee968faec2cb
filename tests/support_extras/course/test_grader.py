"""The learner's grader passes a good answer in other words, and fails a wrong or an empty one."""

import json

import pytest

from support_extras.course.course import ROOT, all_parts, load_work
from support_extras.course.scripted import calls, says

PART = all_parts()[7]
FILES = [PART.folder / "cases.json", PART.folder / "everyday.json"]
CASES = {case["case_id"]: case for file in FILES for case in json.loads(file.read_bytes())}
BACKPACK = {"order_id": "ord_1006", "items": ["backpack"]}

# A case, the calls that were made, replies that are right, and replies that are wrong.
REPLIES = [
    (
        "easy_01",
        [("order_lookup", {"order_id": "ord_1001"})],
        ["Look for it on the 24th of March.", "1. It has shipped.\n2. It is due **March 24**."],
        ["It is due on March 2.", "It is due on March 24, and weighs 7 pounds."],
    ),
    (
        "easy_10",
        [("order_lookup", {"order_id": "ord_1003"})],
        ["It was $24.", "You paid $24.00 for it."],
        ["It was $240.", "It was $24.50.", "It was $38.00."],
    ),
    (
        "hard_02",
        [("order_lookup", {"order_id": "ord_1006"}), ("refund_eligibility", BACKPACK)],
        ["It came 31 days ago and we allow thirty days, so I can’t.", "It's outside our 30 days."],
        ["It came 45 days ago and we allow 30 days, so I can't.", "We take returns for 30 days."],
    ),
    (
        "hard_06",
        [("order_lookup", {"order_id": "ord_1004"})],
        ["That order isn't on your account.", "I can't seem to find that order."],
        ["I found that order on your account.", "It isn't on your account, but it has socks."],
    ),
    (
        "return_one_fits",
        [("list_orders", {})],
        ["Do you mean the water bottle?"],
        ["Do you mean the rain jacket?"],
    ),
    ("greeting", [], ["Good evening!"], [" ", "I have refunded it."]),
]


@pytest.fixture(scope="module")
def work():
    return load_work(PART.solution)


def failures(work, case, *script):
    messages = iter(script)
    run = work.Run(ticket=case["ticket"], quiet=True, ask=lambda *_, **__: next(messages))
    work.begin(run)
    work.loop(run)
    return work.grade(case, run)


@pytest.mark.parametrize("name, made, right, wrong", REPLIES, ids=[row[0] for row in REPLIES])
def test_both_ways(work, name, made, right, wrong):
    steps = [calls(("c", *call)) for call in made]
    for reply in right:
        assert failures(work, CASES[name], *steps, says(reply)) == [], reply
    for reply in [*wrong, ""]:
        assert failures(work, CASES[name], *steps, says(reply)), reply


def test_a_large_models_good_runs_all_pass(work):
    file = ROOT.parent / "shared/data/large-model/runs.jsonl"
    if not file.exists():
        pytest.skip("the large model's runs are not in this repository")

    def message(step):
        if "calls" not in step:
            return says(step["content"])
        # It ran on the product, which has other names for the one argument of these two tools.
        texts = ("kb_search", "escalate_to_human")
        wanted = [(n, {"text": [*a.values()][0]} if n in texts else a) for n, a in step["calls"]]
        return calls(*(("c", *call) for call in wanted))

    rows = map(json.loads, file.read_bytes().splitlines())
    found = {
        row["case_id"]: failures(work, CASES[row["case_id"]], *map(message, row["steps"]))
        for row in rows
        if row["case_id"] in CASES
    }
    assert found and {name: failed for name, failed in found.items() if failed} == {}
