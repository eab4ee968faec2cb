"""The shop that agent.py works for: its records, its refund policy, and how it words things.

This is ordinary Python, and nothing in it calls a model. The records are in shop.json.
"""

import json
import re
from datetime import date
from pathlib import Path
from textwrap import fill
from typing import Any

from pydantic import BaseModel

Json = dict[str, Any]
HERE = Path(__file__).parent
SHOP = json.loads((HERE / "shop.json").read_bytes())


class Action(BaseModel):
    """A refund or a cancellation: one row of the ledger."""

    name: str
    order_id: str
    items: list[str]
    cents: int = 0
    text: str  # how to say it in a sentence
    status: str = "pending"
    approved_by: str = ""


def show(label: str, text: str) -> None:
    """Print a labelled line. Control codes in a stranger's text could repaint the terminal."""
    safe = "".join(letter if letter.isprintable() else " " for letter in text)
    print(fill(safe, 100, initial_indent=f"{label:<13}", subsequent_indent=" " * 13))


def dollars(cents: int) -> str:
    """Write 1250 as $12.50."""
    return f"${cents / 100:.2f}"


def describe(order: Json) -> str:
    """Put an order in one sentence, which a small model passes on better than JSON."""
    items = [f"{item['name']} {dollars(item['price_cents'])}" for item in order["items"]]
    day = date.fromisoformat(order["delivery_date"] or SHOP["today"])
    status = SHOP["status_wording"][order["status"]].format(f"{day:%B} {day.day}, {day.year}")
    return f"Order {order['order_id']} ({', '.join(items)}) {status}."


def why_not(order: Json, name: str) -> str | None:
    """The refund policy: the reason not to refund this item, or None if there is none."""
    items = {item["name"]: item for item in order["items"]}
    if name not in items:
        return "it is not in this order"
    if order["status"] != "delivered":
        return f"the order is {order['status']}, not delivered"
    age = date.fromisoformat(SHOP["today"]) - date.fromisoformat(order["delivery_date"])
    if age.days > 30:
        return "it is past the 30-day refund window"
    if items[name].get("final_sale"):
        return "it is a final sale item"
    return None


# --- Two tools that only read. Each is handed agent.py's `Run`. ---


def list_orders(run: Any) -> str:
    """Describe each of this customer's orders."""
    customer = run.ticket.get("customer_id")
    theirs = [describe(order) for order in run.shop["orders"] if order["customer_id"] == customer]
    return " ".join(theirs) or "No orders were found. Please sign in."


def kb_search(run: Any, text: str) -> str:
    """Return the help article in which these words occur most often."""
    # Skip short words such as "the". Cut the rest, so that "returning" finds "returns".
    stems = [word[:5] for word in re.findall(r"\w{4,}", text.lower())]
    scored = []
    for article in run.shop["articles"]:
        words = f"{article['title']} {article['body']}".lower()
        scored.append((sum(words.count(stem) for stem in stems), article["body"]))
    hits, body = max(scored)
    return str(body) if hits else "No help article answers this. A person has to."
