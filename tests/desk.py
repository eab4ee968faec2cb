"""The domain that the general code is tested on: a help desk, which grants access to groups.

It breaks where a ticket's text tells it to, for as long as `OUTAGE` is set.
"""

import json
import os
import sys
from asyncio import CancelledError
from dataclasses import replace

from pydantic import BaseModel

from agent.domain import Domain, handle
from agent.model import Model, ModelError, SetupError, TooLong
from guardrails.gate import Gate
from tests.helpers import call, calls, is_second_look, says, use
from tools.contracts import Arguments, Tool
from tools.hand_over import ESCALATE_TO_HUMAN
from tools.ledger import Ledger, Origin
from tools.proposal import Action
from tools.ticket import Ticket

TICKET = Ticket(ticket_id="t1", body="Please add me to finance.", customer_id="jo")
FINANCE = {"group": "finance"}
GOOD_REPLY = "Your request is waiting for approval."
SUSPENDED = "six@example.com"
PLACES = ["factory", "guard", "tool", "result", "keys", "check", "knows"]
ERRORS = {
    "key": lambda: {}["missing"],
    "exit": lambda: sys.exit(3),
    "file": lambda: open("no/such/file"),  # noqa: SIM115
    "emoji": lambda: _raise(RuntimeError("half an emoji: \ud83d\n\x1b[2J")),
    "cancelled": lambda: _raise(CancelledError()),
    "server": lambda: _raise(ModelError("HTTP 503: down")),
    "long": lambda: _raise(TooLong("9000 tokens")),
    "credit": lambda: _raise(SetupError("The account has no credit.")),
    "interrupt": lambda: _raise(KeyboardInterrupt()),
}


def _raise(error):
    raise error


def at(place, text):
    """'tool:key' in a ticket makes the tool raise a KeyError."""
    for word in text.split() if os.environ.get("OUTAGE") else []:
        if word.startswith(f"{place}:"):
            ERRORS[word.partition(":")[2]]()


class Request(Arguments):
    group: str


class Found(BaseModel):
    body: str

    def __str__(self):
        at("result", self.body)
        return "The group exists."


class Grant(Action):
    user: str
    group: str
    body: str

    def unique_by(self):
        at("keys", self.body)
        return [(self.user, self.group)]

    def check(self):
        at("approval", self.body)

    def perform(self, idempotency_key):
        at("perform", self.body)
        return f"granted as {idempotency_key}"

    def __str__(self):
        return "The request is now waiting for approval by our team."


def tools(ticket, ledger):
    at("factory", ticket.body)

    def grant(request):
        return Grant(user=ticket.ticket_id, group=request.group, body=ticket.body)

    def look_up(request):
        at("tool", ticket.body)
        return Found(body=ticket.body)

    return [
        Tool("grant_access", "Request access.", Request, Grant, grant, needs_approval=True),
        Tool("look_up", "Find a group.", Request, Found, look_up),
        ESCALATE_TO_HUMAN,
    ]


def guard(ticket):
    at("guard", ticket.body)
    if ticket.customer_id.lower() == SUSPENDED:
        return "the sender is suspended"
    return "a threat" if "lawyer" in ticket.text else None


def check_reply(reply, gate):
    at("check", gate.ticket.body)
    return "It says granted, but nothing has been done." if "granted" in reply.lower() else None


domain = Domain(
    name="desk",
    prompt="You answer the help desk.",
    tools=tools,
    actions=[Grant],
    guard=guard,
    check_reply=check_reply,
    knows=lambda customer: at("knows", customer) or customer.lower() in ("jo", SUSPENDED),
)


def open_gate(ticket=TICKET, ledger=None, domain=domain):
    """The gate of a lone ticket's turn, for a test that makes the calls itself."""
    ledger = ledger or Ledger()
    customer = domain.account_of(ticket.customer_id)
    talk = ledger.conversations.receive(ticket, domain.name, customer, None).conversation
    origin = Origin(ticket, domain.name, customer, talk, ticket.ticket_id, ticket.text)
    return Gate(ledger, origin, [ticket], domain.tools_for(ticket, ledger))


def propose(gate, group="finance"):
    """The new proposal, or None."""
    use(gate, "grant_access", group=group)
    return gate.proposals()[-1] if gate.calls[-1].ok else None


def answer(model, ticket=TICKET, ledger=None, **changes):
    return handle(replace(domain, **changes), model, ticket, ledger or Ledger())


def grant_script(reply=GOOD_REPLY):
    look_up, grant = call("look_up", FINANCE, "c1"), call("grant_access", FINANCE, "c2")
    return [calls(look_up), calls(grant), says(reply)]


def model(requests=None, verdict="yes"):
    """Asks for access, looks the group up and replies. 'step2:server' fails its second step."""

    def backend(request):
        if is_second_look(request):
            return says(verdict)
        messages = request["messages"]
        start = max(n for n, message in enumerate(messages) if message["role"] == "user")
        step = (len(messages) - start + 1) // 2
        if requests is not None:
            requests.append(messages[start]["content"])
        at(f"step{step}", messages[start]["content"] + " " + os.environ.get("OUTAGE", ""))
        if step == 3:
            return says("Thank you for writing.")
        name = ["grant_access", "look_up"][step - 1]
        return calls(call(name, FINANCE, f"c{step}{os.urandom(4).hex()}"))

    return Model("m", backend)


def write_tickets(*bodies):
    with open("in.jsonl", "w") as file:
        for number, body in enumerate(bodies):
            print(json.dumps({"ticket_id": f"t{number}", "body": body}), file=file)


def write_cases(*bodies):
    wanted = {"expected_trajectory": ["grant_access"], "expected_outcome": "proposed"}
    cases = [
        {"case_id": f"c{n}", "ticket": {"body": body}, "expected_max_steps": 3} | wanted
        for n, body in enumerate(bodies)
    ]
    with open("cases.json", "w") as file:
        json.dump(cases, file)
