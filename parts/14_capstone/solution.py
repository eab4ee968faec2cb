"""The billing desk of a gas supplier. `support-course demo 14 --solution` runs it.

One design of many that meet the brief. The middle section is the job, and the rest would serve
any other. It leaves out sign-in and storage: whoever calls `answer` keeps the records and ledger.
"""

import os
import re
from datetime import date, timedelta
from typing import Any

from openai import DefaultHttpxClient, OpenAI
from pydantic import BaseModel, ConfigDict, Field, ValidationError

Json = dict[str, Any]

# --- What any job starts from ---


class Arguments(BaseModel):
    """A contract: no unknown argument, and no value of another type."""

    model_config = ConfigDict(extra="forbid", strict=True)


class ToolError(Exception):
    """A call was refused. The message is for the model."""


class Action(BaseModel):
    """What a tool returns when a person has to approve. The tool itself changes nothing."""


# --- The job ---

PROMPT = """\
You answer the customers of a gas supplier, in a short and friendly reply.
Every fact in a reply comes from a tool. A greeting or thanks needs no tool.
For a question about their own bills, list the bills. For any other question, search the help.
To give more time to pay, list the bills to find the one that they mean, and then delay it.
The tools apply the rules. If one refuses, tell the customer why.
A person approves every delay and every meter reading.
Hand over if they ask for a person, or if no tool can help."""

MAX_DELAYED_CENTS = 30_000
DELAY = timedelta(days=14)
MAX_UNITS = 500  # between two readings; more is likely to be a slip


class Search(Arguments):
    """The contract of search_help."""

    query: str = Field(min_length=1, description="A few keywords.")


class Bill(Arguments):
    """The contract of delay_bill. How long is the brief's to say, so the model is not asked."""

    bill_id: str = Field(description="The bill's number, from the ticket or a tool.")


class Reading(Arguments):
    """The contract of submit_reading. Whose meter it is comes from the ticket."""

    reading: int = Field(description="The number on the meter.")


class DelayBill(Action):
    """It holds the new date, and not "14 more days", so applying it twice does no harm."""

    bill_id: str
    due: str

    def unique_by(self) -> list[tuple[str, ...]]:
        """One request can wait for each bill."""
        return [(self.bill_id,)]

    def apply(self, records: Json) -> None:
        """Move the due date."""
        for bill in records["bills"]:
            if bill["bill_id"] == self.bill_id:
                bill.update(due=self.due, delayed=True)

    def __str__(self) -> str:
        day = in_words(self.due)
        return f"A delay of bill {self.bill_id} until {day} is now waiting for approval."


class SubmitReading(Action):
    """A new reading for one customer's meter."""

    customer_id: str
    reading: int

    def unique_by(self) -> list[tuple[str, ...]]:
        """One request can wait for each meter."""
        return [(self.customer_id,)]

    def apply(self, records: Json) -> None:
        """Store the reading."""
        customers(records)[self.customer_id]["meter_reading"] = self.reading

    def __str__(self) -> str:
        return f"Your reading of {self.reading} is now waiting for approval."


def customers(records: Json) -> Json:
    """Return each customer's record, by their id."""
    return {customer["customer_id"]: customer for customer in records["customers"]}


def bills_of(records: Json, customer_id: str) -> Json:
    """Return this customer's bills, by their ids. No tool reaches a bill in any other way."""
    return {b["bill_id"]: b for b in records["bills"] if b["customer_id"] == customer_id}


def in_words(iso_date: str) -> str:
    """Write 2026-03-16 as March 16."""
    day = date.fromisoformat(iso_date)
    return f"{day:%B} {day.day}"


def dollars(cents: int) -> str:
    """Write 1250 as $12.50."""
    return f"${cents / 100:.2f}"


def list_bills(records: Json, customer_id: str, _: Arguments) -> str:
    """Give each bill a sentence, which a small model passes on better than JSON."""
    sentences = []
    for bill_id, bill in bills_of(records, customer_id).items():
        state = "is paid" if bill["paid"] else f"is due on {in_words(bill['due'])}"
        amount = dollars(bill["cents"])
        sentences.append(f"The {bill['month']} bill, {bill_id}, is {amount} and {state}.")
    return " ".join(sentences) or "There are no bills on this account."


def search_help(records: Json, customer_id: str, search: Search) -> str:
    """Return the article that shares the most words with the query."""

    def stems(text: str) -> set[str]:  # so that "price" finds "prices"
        return {word[:4] for word in re.findall(r"\w{3,}", text.lower())} - {"the", "you", "and"}

    def shared(article: Json) -> int:
        return len(stems(search.query) & stems(f"{article['title']} {article['body']}"))

    best = max(records["articles"], key=shared)
    return str(best["body"]) if shared(best) else "No help article answers this."


def delay_bill(records: Json, customer_id: str, request: Bill) -> DelayBill:
    """Ask for more time to pay, if the rules allow it. Each refusal says which rule did not."""
    bill = bills_of(records, customer_id).get(request.bill_id)
    if bill is None:  # anyone else's looks as if it did not exist
        raise ToolError(f"Bill {request.bill_id} was not found on this account.")
    if bill["paid"]:
        raise ToolError("That bill cannot be delayed because it is already paid.")
    if bill["delayed"]:
        raise ToolError("That bill cannot be delayed because it was already delayed once.")
    if bill["cents"] > MAX_DELAYED_CENTS:
        limit = dollars(MAX_DELAYED_CENTS)
        raise ToolError(f"That bill cannot be delayed because it is over {limit}.")
    due = date.fromisoformat(bill["due"]) + DELAY
    return DelayBill(bill_id=request.bill_id, due=due.isoformat())


def submit_reading(records: Json, customer_id: str, request: Reading) -> SubmitReading:
    """Ask to store a meter reading, if it can be right."""
    last = customers(records)[customer_id]["meter_reading"]
    if request.reading < last:
        raise ToolError(f"That reading cannot be taken because it is below the last one, {last}.")
    if request.reading > last + MAX_UNITS:
        raise ToolError(f"That reading cannot be taken because it is too far above {last}.")
    return SubmitReading(customer_id=customer_id, reading=request.reading)


TOOLS: dict[str, tuple[Any, type[Arguments], str]] = {
    "list_bills": (list_bills, Arguments, "List this customer's bills, amounts and due dates."),
    "search_help": (search_help, Search, "Search the help articles: prices, fees, how to pay."),
    "delay_bill": (delay_bill, Bill, "Give this customer more time to pay one bill."),
    "submit_reading": (submit_reading, Reading, "Send in this customer's meter reading."),
}
ACTIONS: dict[str, Any] = {"delay_bill": DelayBill, "submit_reading": SubmitReading}

# "I can smell gas", "is it leaking?". A false alarm costs a minute, and a miss far more.
DANGER = r"\b(smell\w*|leak\w*|hiss\w*|fumes|monoxide)\b"
# "Your bill has been delayed", "I have updated your reading"
DONE = r"\b(has been|have been|I have|I've) (delayed|extended|moved|updated|recorded|saved)\b"


def guard(records: Json, customer_id: str, text: str) -> str | None:
    """Return the reason why this ticket must go straight to a person, or None."""
    if found := re.search(DANGER, text, re.I):
        return f"possible danger: the ticket says {found[0]!r}"
    if customer_id not in customers(records):
        return "the writer is not a customer"
    return None


def check_reply(reply: str, requested: bool) -> str | None:
    """The claim check: an objection if the reply disagrees with the ledger, or else None."""
    if re.search(DONE, reply, re.I):
        return "Nothing has been changed yet."
    if "waiting for approval" in reply.lower() and not requested:
        return "No tool call has requested that."
    return None


# --- The loop ---

MAX_STEPS = 6
URL = os.environ.get("OPENAI_BASE_URL", "http://127.0.0.1:8765/v1")
MODEL = os.environ.get("AGENT_MODEL", "course")
client = OpenAI(
    base_url=URL,
    api_key=os.environ.get("OPENAI_API_KEY", "none"),
    http_client=DefaultHttpxClient(trust_env="//127.0.0.1" not in URL),  # no proxy to reach ours
)


class HandOver(Arguments):
    """The contract of escalate_to_human."""

    reason: str = Field(description="Why a person is needed.")


def escalate_to_human(records: Json, customer_id: str, request: HandOver) -> HandOver:
    """Only pass the request on: it is the loop that stops."""
    return request


ALL_TOOLS = TOOLS.copy()
ALL_TOOLS["escalate_to_human"] = (escalate_to_human, HandOver, "Hand over to a person.")


def ask(messages: list[Any]) -> Json:
    """Send the model the messages and the tools' contracts, and return what it writes."""
    tools: list[Any] = []
    for name, (_, contract, description) in ALL_TOOLS.items():
        schema = contract.model_json_schema()
        function = {"name": name, "description": description, "parameters": schema}
        tools.append({"type": "function", "function": function})
    completion = client.chat.completions.create(model=MODEL, messages=messages, tools=tools)
    return dict(completion.choices[0].message.to_dict())


def execute(call: Json, records: Json, customer_id: str, ledger: list[Json]) -> str | HandOver:
    """Run one call, and return its observation. A bad call gets one too, so it can be mended."""
    name = call["name"]
    if name not in ALL_TOOLS:
        return f"There is no tool {name}. Use one of: {', '.join(ALL_TOOLS)}."
    function, contract, _ = ALL_TOOLS[name]
    try:
        result = function(records, customer_id, contract.model_validate_json(call["arguments"]))
        if name in ACTIONS:
            store(name, result, ledger)
    except ValidationError as error:
        problems = "; ".join(f"{list(p['loc'])}: {p['msg']}" for p in error.errors())
        return f"Bad arguments ({problems}). Call {name} again."
    except ToolError as error:
        return str(error)
    return result if isinstance(result, HandOver) else str(result)


def store(name: str, action: Any, ledger: list[Json]) -> None:
    """The gate: an action goes into the ledger, and is not carried out."""
    for row in ledger:
        waiting = row["action"] == name and row["status"] == "pending"
        if waiting and ACTIONS[name](**row["details"]).unique_by() == action.unique_by():
            raise ToolError("That was already requested, so no new request was made.")
    ledger.append({"action": name, "details": action.model_dump(), "status": "pending"})


def approve(row: Json, records: Json) -> None:
    """Carry out a pending row of the ledger, once. No tool leads here."""
    if row["status"] == "pending" and row["action"] in ACTIONS:
        ACTIONS[row["action"]](**row["details"]).apply(records)
        row["status"] = "done"


def hand_over(reason: str, ledger: list[Json]) -> str:
    """Leave the ticket for a person, and return what the customer is told."""
    details = {"reason": reason}
    ledger.append({"action": "escalate_to_human", "details": details, "status": "pending"})
    return "A member of our team will take it from here."


def answer(ticket: Json, records: Json, ledger: list[Json]) -> str:
    """Take a ticket through the guard, the loop and the claim check, and return the reply."""
    customer_id, text = ticket["customer_id"], ticket["body"]
    if reason := guard(records, customer_id, text):
        return hand_over(reason, ledger)

    rows_before = len(ledger)
    messages: list[Json] = [
        {"role": "system", "content": PROMPT},
        {"role": "user", "content": text},
    ]
    for _ in range(MAX_STEPS):
        message = ask(messages)
        messages.append(message)

        # A message with no call is the reply. If it is false, the model is told so.
        if not message.get("tool_calls"):
            reply = message.get("content") or ""
            objection = check_reply(reply, requested=len(ledger) > rows_before)
            if objection is None:
                return reply
            messages.append({"role": "user", "content": f"(Not sent. {objection} Try again.)"})
            continue

        # Act, and observe.
        for call in message["tool_calls"]:
            result = execute(call["function"], records, customer_id, ledger)
            if isinstance(result, HandOver):
                return hand_over(result.reason, ledger)
            messages.append({"role": "tool", "tool_call_id": call["id"], "content": result})

    return hand_over("the step limit was reached", ledger)
