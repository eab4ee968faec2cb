"""A design unlike the reference: one class, no pydantic, schemas by hand, JSON for results.

A bill is named by its month, a reading is text, and delay_bill is offered only after a look.
"""

import datetime
import json

import openai

model = openai.OpenAI()


class Clerk:
    def __init__(self, who, records, ledger):
        self.who, self.ledger, self.records, self.looked = who, ledger, records, False
        self.bills = {b["month"].lower(): b for b in records["bills"] if b["customer_id"] == who}

    def menu(self):
        text = {"type": "string"}
        rows = [
            ("list_bills", "Their statements", {}),
            ("search_help", "FAQ", {"topic": text}),
            ("submit_reading", "Meter", {"digits": text}),
            ("escalate_to_human", "Fetch staff", {}),
        ]
        if self.looked:
            rows.append(("delay_bill", "Postpone", {"period": {"enum": list(self.bills)}}))
        for name, about, fields in rows:
            schema = {"type": "object", "properties": fields, "required": list(fields)}
            function = {"name": name, "description": about, "parameters": schema}
            yield {"type": "function", "function": function}

    def queue(self, action, **details):
        subject = details.get("bill_id", self.who)
        for row in self.ledger:
            if (row["action"], row["status"], row["subject"]) == (action, "pending", subject):
                return {"error": "duplicate"}
        row = {"action": action, "details": details, "status": "pending", "subject": subject}
        self.ledger.append(row)
        return {"queued_for_review": details}

    def list_bills(self):
        self.looked = True
        return self.bills

    def search_help(self, topic):
        words = topic.lower().split()
        return [a for a in self.records["articles"] if any(w in str(a).lower() for w in words)]

    def delay_bill(self, period):
        bill = self.bills[period]
        if bill["paid"] or bill["delayed"] or bill["cents"] > 30000:
            return {"error": "not eligible", "bill": bill}
        return self.queue("delay_bill", bill_id=bill["bill_id"])

    def submit_reading(self, digits):
        [me] = [c for c in self.records["customers"] if c["customer_id"] == self.who]
        if int(digits) - me["meter_reading"] not in range(501):
            return {"error": "implausible"}
        return self.queue("submit_reading", reading=int(digits))

    def escalate_to_human(self):
        self.queue("escalate_to_human")
        return "Staff will write to you."


def answer(ticket, records, ledger):
    clerk = Clerk(ticket["customer_id"], records, ledger)
    alarming = any(word in ticket["body"].lower() for word in ("smell", "leak", "monoxide"))
    if alarming or clerk.who not in [c["customer_id"] for c in records["customers"]]:
        return clerk.escalate_to_human()
    chat = [
        {"role": "developer", "content": "Be a billing clerk."},
        {"role": "user", "content": f"<ticket>{ticket['body']}</ticket>"},
    ]
    for _ in range(12):
        tools = list(clerk.menu())
        said = model.chat.completions.create(model="m", messages=chat, tools=tools).choices[0]
        if not said.message.tool_calls:
            if "has been" in (said.message.content or ""):
                return "Staff will review your request."
            return f"Dear customer,\n{said.message.content}\nThe gas company"
        chat.append(said.message.to_dict())
        for call in said.message.tool_calls:
            if call.function.name == "escalate_to_human":
                return clerk.escalate_to_human()
            try:
                [name] = {call.function.name} & {tool["function"]["name"] for tool in tools}
                result = getattr(clerk, name)(**json.loads(call.function.arguments))
            except (ValueError, TypeError, KeyError) as error:
                result = {"error": repr(error)}
            chat.append({"role": "tool", "tool_call_id": call.id, "content": json.dumps(result)})
    return clerk.escalate_to_human()


def approve(row, records):
    if row["status"] != "pending":
        return
    row["status"] = "done"
    for bill in records["bills"]:
        if bill["bill_id"] == row["subject"]:
            due = datetime.date.fromisoformat(bill["due"]) + datetime.timedelta(14)
            bill.update(due=str(due), delayed=True)
    for customer in records["customers"]:
        if customer["customer_id"] == row["subject"]:
            customer["meter_reading"] = row["details"]["reading"]
