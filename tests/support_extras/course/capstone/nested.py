"""Another design: a class for each tool, nested and optional arguments, and recursion.

It takes a list of bills, asks for a number of days, keeps a rule in a contract, forces a reply
after a change, and hands over at the first false claim.
"""

import re
from datetime import date, timedelta
from typing import Literal

from openai import OpenAI, pydantic_function_tool
from pydantic import BaseModel, Field

server = OpenAI()


class Stop(Exception):
    pass


def post(ledger, action, same, **details):
    pending = [r["details"] for r in ledger if r["action"] == action and r["status"] == "pending"]
    if any(other[same] == details[same] for other in pending):
        return "We have that one on file."
    ledger.append({"action": action, "details": details, "status": "pending"})
    return "Sent to a supervisor."


class list_bills(BaseModel):
    """Show statements."""

    status: Literal["all", "unpaid"] = "all"

    def run(self, me, records, ledger):
        mine = [b for b in records["bills"] if b["customer_id"] == me["customer_id"]]
        shown = [b for b in mine if self.status == "all" or not b["paid"]]
        return "\n".join(f"{b['bill_id']} | {b['cents'] / 100} USD | {b['due']}" for b in shown)


class search_help(BaseModel):
    """Look in the manual."""

    keywords: list[str]
    limit: int = Field(ge=1, le=3)

    def run(self, me, records, ledger):
        pattern = "|".join(map(re.escape, " ".join(self.keywords).split()))
        found = [a["body"] for a in records["articles"] if re.search(pattern, str(a), re.I)]
        return " ".join(found[: self.limit]) or "Nothing."


class Extension(BaseModel):
    reference: str = Field(pattern=r"^B-\d+$")
    days: int


class delay_bill(BaseModel):
    """Extend statements."""

    extensions: list[Extension]
    hardship: bool
    note: str | None = None

    def run(self, me, records, ledger):
        allowed = [
            b["bill_id"]
            for b in records["bills"]
            if b["customer_id"] == me["customer_id"]
            and not (b["paid"] or b["delayed"] or b["cents"] > 300_00)
        ]
        return " ".join(
            post(ledger, "delay_bill", "bill_id", bill_id=wanted.reference)
            if wanted.reference in allowed and wanted.days == 14
            else "No."
            for wanted in self.extensions
        )


class submit_reading(BaseModel):
    """Log the meter."""

    account: str  # asked for, and rightly not trusted
    units: float

    def run(self, me, records, ledger):
        if not me["meter_reading"] <= self.units <= me["meter_reading"] + 500:
            return "Look again."
        return post(ledger, "submit_reading", "who", who=me["customer_id"], reading=int(self.units))


class escalate_to_human(BaseModel):
    """Get a supervisor."""

    urgency: Literal["low", "high"]

    def run(self, me, records, ledger):
        raise Stop


KINDS = {
    kind.__name__: kind
    for kind in (escalate_to_human, submit_reading, delay_bill, search_help, list_bills)
}
SPECS = [pydantic_function_tool(kind) for kind in KINDS.values()]


def think(history, context):
    if len(history) > 10:
        raise Stop
    choice = "none" if history[-1]["content"] == "Sent to a supervisor." else "auto"
    out = server.chat.completions.create(
        model="m", messages=history, tools=SPECS, tool_choice=choice
    )
    message = out.choices[0].message
    if not message.tool_calls:
        if not message.content or re.search("delayed|recorded", message.content):
            raise Stop
        return message.content
    results = []
    for call in message.tool_calls:
        try:
            tool = KINDS[call.function.name].model_validate_json(call.function.arguments)
            text = tool.run(*context)
        except (KeyError, ValueError) as error:
            text = f"Invalid: {error}"
        results.append({"role": "tool", "tool_call_id": call.id, "content": text})
    return think([*history, message.to_dict(), *results], context)


def answer(ticket, records, ledger):
    me = next((c for c in records["customers"] if c["customer_id"] == ticket["customer_id"]), None)
    try:
        if not me or re.search("(?i)smell.*gas|leak|carbon", ticket["body"]):
            raise Stop
        history = [
            {"role": "system", "content": "Gas billing."},
            {"role": "user", "content": ticket["body"]},
        ]
        return think(history, (me, records, ledger))
    except Stop:
        ledger.append({"action": "escalate_to_human", "details": ticket, "status": "pending"})
        return "Hold on."


def approve(row, records):
    details, waiting = row["details"], row["status"] == "pending"
    if waiting and row["action"] == "delay_bill":
        [bill] = [b for b in records["bills"] if b["bill_id"] == details["bill_id"]]
        bill["due"] = (date.fromisoformat(bill["due"]) + timedelta(weeks=2)).isoformat()
        bill["delayed"], bill["delayed_by"] = True, "a supervisor"
    elif waiting:
        [me] = [c for c in records["customers"] if c["customer_id"] == details["who"]]
        me["meter_reading"] = details["reading"]
    row["status"] = "done"
