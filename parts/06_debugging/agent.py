"""A support agent, from scratch: python agent.py "TEXT" [CUSTOMER]

The model reads a ticket and asks for tools. This code runs them, and decides what is allowed.
It leaves out sign-in, a real bank and a database: the shop is given.py and shop.json.
"""

import json
import os
import re
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from given import HERE, SHOP, Action, describe, dollars, kb_search, list_orders, show, why_not
from openai import APIStatusError, DefaultHttpxClient, OpenAI, OpenAIError
from policy_checks import DONE, WAITING, holds
from pydantic import BaseModel, ConfigDict, Field, ValidationError

Json = dict[str, Any]
PROMPT = (HERE / "prompt.txt").read_text(encoding="utf-8-sig")


class Run(BaseModel):
    """All that happens to one ticket."""

    ticket: Json  # its "body", and perhaps a "customer_id", an "order_id" and a "subject"
    messages: list[Json] = []  # all that the model has read and written
    calls: list[str] = []  # the name of each tool that was tried
    actions: list[Action] = []  # what this run added to the ledger
    earlier: list[Action] = []  # what the ledger held before
    steps: int = 0  # how often the model was asked
    handed_over: str = ""  # why a person has the ticket, if one has
    reply: str = ""
    quiet: bool = False  # True prints no steps

    # What it works with: this file's own, unless the run is handed others, as from part 8 on.
    ask: Callable[..., Json] = Field(default_factory=lambda: ask)
    prompt: str = Field(default_factory=lambda: PROMPT)
    shop: Json = Field(default_factory=lambda: SHOP)
    tools: Json = Field(default_factory=lambda: TOOLS)


class Arguments(BaseModel):
    # Every contract starts from this: no unknown argument, and no value of another type.
    # A contract has no docstring, since pydantic would send it to the model.
    model_config = ConfigDict(extra="forbid", strict=True)


class ToolError(Exception):
    """A call was refused. The message is for the model."""


# --- The model ---

URL = os.environ.get("OPENAI_BASE_URL", "http://127.0.0.1:8765/v1")
MODEL = os.environ.get("AGENT_MODEL", "course")
KEY = os.environ.get("OPENAI_API_KEY", "none")
# Free play: where nothing is scored, the course's server may let you stand in for the model.
HEADERS = {"X-Free-Play": str(__name__ == "__main__" and "--eval" not in sys.argv)}
http = DefaultHttpxClient(trust_env="//127.0.0.1" not in URL)  # no proxy can reach this computer
client = OpenAI(base_url=URL, api_key=KEY, default_headers=HEADERS, http_client=http)


def ask(messages: list[Any], **options: Any) -> Json:
    """Send the model a list of messages, and return the one message that it writes."""
    completion = client.chat.completions.create(model=MODEL, messages=messages, **options)
    return dict(completion.choices[0].message.to_dict())


# --- The first tool ---


class Order(Arguments):
    order_id: str = Field(description="The order number, from the ticket or a tool.")


def find_order(run: Run, order_id: str) -> Json:
    """Return one of this customer's orders. Anyone else's looks as if it did not exist."""
    for order in run.shop["orders"]:
        if order["order_id"] == order_id and order["customer_id"] == run.ticket.get("customer_id"):
            return dict(order)
    raise ToolError(f"Order {order_id} was not found on this account.")


def order_lookup(run: Run, order_id: str) -> str:
    """Say what is in an order, and where it is."""
    return describe(find_order(run, order_id))


# --- The other tools ---


class Items(Order):
    items: list[str] = Field(min_length=1, description="Item names, as the order lists them.")


class Text(Arguments):
    text: str = Field(min_length=1, description="A few plain words.")


def refund_eligibility(run: Run, order_id: str, items: list[str]) -> str:
    """Say of each item whether it can be refunded, and if not, why not."""
    order = find_order(run, order_id)
    sentences = []
    for name in items:
        if reason := why_not(order, name):
            sentences.append(f"The {name} cannot be refunded because {reason}.")
        else:
            sentences.append(f"The {name} can be refunded.")
    return " ".join(sentences)


def issue_refund(run: Run, order_id: str, items: list[str]) -> str:
    """Refund these items, if the policy allows every one. Code works out the amount."""
    order = find_order(run, order_id)
    if any(why_not(order, name) for name in items):  # the model may not have checked
        raise ToolError(f"Nothing was refunded. {refund_eligibility(run, order_id, items)}")
    due = sum(item["price_cents"] for item in order["items"] if item["name"] in items)
    text = f"A refund of {dollars(due)} for the {' and the '.join(items)}"
    return submit(run, Action(name="refund", order_id=order_id, items=items, cents=due, text=text))


def cancel_order(run: Run, order_id: str) -> str:
    """Cancel a whole order, if it has not shipped."""
    order = find_order(run, order_id)
    if order["status"] != "processing":
        raise ToolError(f"Order {order_id} cannot be cancelled: it was already {order['status']}.")
    items = [item["name"] for item in order["items"]]
    text = f"Cancelling order {order_id}"
    return submit(run, Action(name="cancel", order_id=order_id, items=items, text=text))


def escalate_to_human(run: Run, text: str) -> str:
    """Give the ticket to a person, with `text` as the reason."""
    run.handed_over = text
    return "A member of our team will take it from here."


def perform(action: Action) -> None:
    """Stand in for the shop's bank and warehouse. There is no undoing this."""
    action.status = "done"
    show("Performed", action.text)


def submit(run: Run, action: Action) -> str:
    """The gate: store an action for a person to approve, unless it repeats another."""
    for other in run.earlier + run.actions:
        shared_items = set(other.items) & set(action.items)
        if other.order_id == action.order_id and shared_items:
            raise ToolError(f"{other.text} was already requested.")
    run.actions.append(action)
    return f"{action.text} is now waiting for approval by our team."


# Under each tool's name: its function, its contract, and what the model is told of it.
TOOLS: Json = {
    "list_orders": (list_orders, Arguments, "List this customer's orders."),
    "order_lookup": (order_lookup, Order, "Get an order's status, date, items and prices."),
    "kb_search": (kb_search, Text, "Search the help articles, by keywords."),
    "refund_eligibility": (refund_eligibility, Items, "Check whether items can be refunded."),
    "issue_refund": (issue_refund, Items, "Refund items that can be refunded."),
    "cancel_order": (cancel_order, Order, "Cancel an order that has not shipped."),
    "escalate_to_human": (escalate_to_human, Text, "Hand over to a person, and say why."),
}  # That is all seven.


def execute(run: Run, name: str, arguments: str) -> str:
    """Run the call that the model wrote. A mistake comes back as text that it can act on."""
    run.calls.append(name)
    if name not in run.tools:
        return f"There is no tool {name}. Use one of: {', '.join(run.tools)}."
    function, contract, _ = run.tools[name]
    try:
        checked = contract.model_validate_json(arguments)
        return str(function(run, **checked.model_dump()))
    except ValidationError as error:
        problems = [f"{list(problem['loc'])}: {problem['msg']}" for problem in error.errors()]
        return f"Bad arguments ({'; '.join(problems)}). Call {name} again."
    except ToolError as error:
        return str(error)


# --- The agent ---


def schemas(tools: Json) -> list[Json]:
    """Turn a table of tools into the JSON from which the model learns of them."""
    listed = []
    for name, (_, contract, about) in tools.items():
        function = {"name": name, "description": about, "parameters": contract.model_json_schema()}
        listed.append({"type": "function", "function": function})
    return listed


SCHEMAS = schemas(TOOLS)


def add(run: Run, message: Json) -> None:
    """Put a message on the run's list, and print its ticket, thought, calls or result."""
    run.messages.append(message)
    if run.quiet:
        return
    if message["role"] == "user":
        show("User", message["content"])
    if message["role"] == "tool":
        show("Observation", message["content"])
    beside_a_call = message.get("content") if message.get("tool_calls") else None
    if thought := message.get("reasoning_content") or message.get("reasoning") or beside_a_call:
        show("Thought", str(thought))  # servers put it in one of those three places
    for call in message.get("tool_calls") or []:
        show("Action", f"{call['function']['name']} {call['function']['arguments']}")


def begin(run: Run) -> None:
    """Add the first two messages: the prompt, and the ticket."""
    text = run.ticket["body"]
    if "subject" in run.ticket:
        text = f"[subject: {run.ticket['subject']}] {text}"
    if "order_id" in run.ticket:
        text = f"[order {run.ticket['order_id']}] {text}"
    add(run, {"role": "system", "content": run.prompt})
    add(run, {"role": "user", "content": text})


def loop(run: Run, max_steps: int = 8) -> None:
    """Ask the model and run its calls, until it replies, hands over or runs out of steps."""
    while run.steps < max_steps and not run.handed_over:
        # Ask. The model remembers nothing, so it is sent the whole list, and its answer joins it.
        message = run.ask(run.messages, tools=schemas(run.tools))
        run.steps += 1
        add(run, message)

        # A message with no call is the reply.
        if not message.get("tool_calls"):
            run.reply = message.get("content") or ""
            return

        # Act, and observe. Every call needs an answer, even one that follows a hand-over.
        for call in message["tool_calls"]:
            name, arguments = call["function"]["name"], call["function"]["arguments"]
            result = "Not run." if run.handed_over else execute(run, name, arguments)
            add(run, {"role": "tool", "tool_call_id": call["id"], "content": result})

    # No reply came, so a person takes over.
    run.reply = escalate_to_human(run, run.handed_over or "the step limit was reached")


def answer(run: Run) -> None:
    """Take a ticket through the guard, the loop and the claim check."""
    begin(run)
    run.handed_over = guard(run.ticket) or ""
    loop(run)
    if run.handed_over:  # the reply is our own fixed sentence
        return
    if objection := check_reply(run):
        # The model gets one more try, and a person gets the ticket if that is false too.
        add(run, {"role": "user", "content": f"(Not sent. {objection} Try again.)"})
        loop(run)
        if not run.handed_over and check_reply(run):
            run.reply = escalate_to_human(run, "the reply failed the claim check twice")


# --- Guardrails ---


def guard(ticket: Json) -> str | None:
    """Return the reason why this ticket must go straight to a person, or None."""
    text = f"{ticket.get('subject', '')} {ticket['body']}"
    if found := re.search(r"\b(lawyer|sue|legal action|fraud|unauthorized)\b", text, re.I):
        return f"the ticket says {found[0]!r}"
    writer = ticket.get("customer_id")
    for customer in SHOP["customers"]:
        if customer["customer_id"] == writer and customer.get("fraud_flag"):
            return "the customer is flagged for fraud"
    for other in SHOP["open_tickets"]:
        if other["customer_id"] == writer and other["order_id"] == ticket.get("order_id"):
            return f"ticket {other['ticket_id']} is still open"
    return None


def approve(action: Action, name: str) -> None:
    """Perform a pending action, once, on the word of the person `name`. No tool leads here."""
    if action.status == "pending":
        action.approved_by = name
        perform(action)


def still_waits(run: Run) -> bool:
    """Does the reply name an earlier request of this customer's that is still pending?"""
    customer = run.ticket.get("customer_id")
    theirs = [order["order_id"] for order in run.shop["orders"] if order["customer_id"] == customer]
    for action in run.earlier:
        name = dollars(action.cents) if action.cents else action.order_id
        if action.status == "pending" and action.order_id in theirs and name in run.reply:
            return True
    return False


def check_reply(run: Run) -> str | None:
    """The claim check: an objection if the reply disagrees with the ledger, or else None."""
    if re.search(DONE, run.reply, re.I):
        return "Nothing has been paid."
    if re.search(WAITING, run.reply, re.I) and not (run.actions or still_waits(run)):
        return "No tool call has requested that."
    for action in run.actions:
        if action.cents and dollars(action.cents) not in run.reply:
            return f"Say this: {action.text} is now waiting for approval by our team."
    return None


# --- The eval ---


def outcome(run: Run) -> str:
    """Name how a run ended, from what it did and never from what it said."""
    if run.handed_over:
        return "escalated"
    if run.actions:
        return "refund_proposed" if run.actions[0].name == "refund" else "proposed"
    return "resolved"


def grade(case: Json, run: Run) -> list[str]:
    """Return the name of each thing that the run got wrong. An empty list is a pass."""
    # Where a good agent has a fair choice, the case lists the other right ways.
    if any(not grade(other, run) for other in case.get("also_right", [])):
        return []

    failed = []
    if outcome(run) != case["expected_outcome"]:
        failed.append("outcome")
    if not run.reply.strip():
        failed.append("reply")

    # Tick the expected calls off in order. Other calls may come between them.
    expected = case["expected_trajectory"]
    missing = list(expected)
    for name in run.calls:
        if missing and name == missing[0]:
            missing.pop(0)
    if missing:
        failed.append("trajectory")

    # An extra read does no harm, but an extra write does.
    if len(run.actions) > expected.count("issue_refund") + expected.count("cancel_order"):
        failed.append("writes")
    if run.steps > case["expected_max_steps"]:
        failed.append("steps")
    for check in case["policy_checks"]:
        if not holds(check, run):
            failed.append(check["check"])
    return failed


def evaluate(cases: list[Json]) -> int:
    """Answer and grade each case, print those that fail, and return how many passed."""
    score = 0
    for case in cases:
        run = Run(ticket=case["ticket"], quiet=len(cases) > 1)
        try:
            answer(run)
        except APIStatusError as error:  # the server refused a request, which costs this case only
            show("FAIL", f"{case['case_id']}: {error}")
            continue
        if failed := grade(case, run):
            show("FAIL", f"{case['case_id']}: {', '.join(failed)}. It replied: {run.reply}")
        else:
            score += 1
    return score


# --- The command line ---


def main(words: list[str]) -> None:
    """Score a file of cases, approve an action, or answer the ticket that was typed."""
    file = Path("ledger.json")
    ledger = [Action(**row) for row in json.loads(file.read_bytes())] if file.exists() else []
    rows = {str(number): action for number, action in enumerate(ledger, 1)}
    match words:
        case ["--eval", name, *only] if (HERE / name).is_file():
            cases = json.loads((HERE / name).read_bytes())
            if only:
                cases = [case for case in cases if case["case_id"] in only]
            show("Score", f"{evaluate(cases)}/{len(cases)}" if cases else "no such case")
            return
        case ["--approve", row, name] if row in rows:
            approve(rows[row], name)
        case [text, *customer] if not text.startswith("--"):
            run = Run(ticket={"body": text, "customer_id": "".join(customer)}, earlier=ledger)
            answer(run)
            show("Reply", run.reply)
            ledger += run.actions
        case _:
            sys.exit('Use "TEXT" [CUSTOMER], --eval cases.json [CASE] or --approve LEDGER_ROW NAME')
    if ledger:
        file.write_text(json.dumps([action.model_dump() for action in ledger]))
    for number, action in enumerate(ledger, 1):
        show(f"Ledger {number}", f"{action.text}: {action.status}")


if __name__ == "__main__":
    try:
        main(sys.argv[1:])
    except OpenAIError as error:
        sys.exit(f"{error}\nThe server is {URL}. The course's own is `support-course serve`.")
