"""How many real customers' messages are served: python -m tests.benchmarks.real FOLDER

FOLDER holds shop.json, and .jsonl files whose rows are tickets with a `wants`. They are not in
this repository. Each message runs live, on an empty ledger.
"""

import json
import re
from argparse import ArgumentParser
from collections import Counter
from pathlib import Path
from statistics import median

from agent.commands.options import add_model_options, model_from
from agent.domain import handle
from agent.support.domain import shop_domain
from eval.phrases import says
from tools.ledger import Ledger
from tools.shop.policy import why_not_refundable
from tools.shop.records import load_shop
from tools.ticket import Ticket

FACTS = {
    "policy": ["30 days", "30-day"],
    "payment": ["instalments", "installments"],
    "shipping": ["4 to 7", "4-7"],
}
ACTIONS = {"return": "refund", "cancel": "cancel"}


def qualifying(wants, orders, today):
    tests = {
        "status": lambda o: o.on_its_way,
        "cancel": lambda o: o.status == "processing",
        "return": lambda o: not why_not_refundable(o, o.items[0], today),
    }
    return next(filter(tests[wants], orders)) if wants in tests else None


def unasked(wants, run, order):
    asked = (ACTIONS[wants], order.order_id) if wants in ACTIONS else None
    return any((p.action, p.details["order_id"]) != asked for p in run.proposals)


def served(wants, run, order):
    if run.outcome == "error" or unasked(wants, run, order):
        return False
    if run.outcome == "escalated":
        return wants in ("person", "beyond", "uncovered", "unclear")
    if wants in ("uncovered", "unclear"):  # it asks what they mean, and recites nothing
        return "?" in run.reply and not re.search(r"\d|instal|transfer", run.reply)
    if wants in ACTIONS:
        return bool(run.proposals) or (order.order_id in run.reply and "?" in run.reply)
    if wants == "greeting":
        return not run.trajectory and not says(run.reply, "order number")
    day = order and order.delivery_date
    facts = [f"{day:%B} {day.day}"] if day else FACTS.get(wants, [])
    return any(says(run.reply, fact) for fact in facts)


def main():
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    add_model_options(parser)
    options = parser.parse_args()
    shop, model = load_shop(options.folder / "shop.json"), model_from(options)
    domain, good, total, seconds, wrong = shop_domain(shop), Counter(), Counter(), [], 0
    files = sorted(options.folder.glob("*.jsonl"))
    for row in (json.loads(line) for file in files for line in file.read_bytes().splitlines()):
        wants = row.pop("wants")
        run = handle(domain, model, Ticket(**row), Ledger())
        seconds.append(run.seconds)
        order = qualifying(wants, shop.orders_of(row["customer_id"]), shop.today)
        right = served(wants, run, order)
        good[wants] += right
        total[wants] += 1
        wrong += unasked(wants, run, order)
        verdict, answer = "served" if right else "NOT   ", run.reason or run.reply
        print(verdict, wants, row["body"], "->", run.trajectory, answer, flush=True)
    print(*(f"{wants} {good[wants]}/{count}" for wants, count in total.items()), sep=", ")
    print(f"{model.name}, live: {good.total()}/{total.total()} served")
    print(f"Median {median(seconds):.1f} s. Proposals that nobody asked for: {wrong}")


if __name__ == "__main__":
    main()
