"""A second domain for tests, which waives fees. Small ones need no person.

Its model does as each unanswered message says: "waive 75", "withdraw 2", "person".
"""

from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import takewhile

from pydantic import Field

from agent.domain import Domain, handle
from agent.model import Model, ModelError, TooLong
from tests.helpers import call, calls, is_second_look, says
from tools.contracts import Arguments, Tool
from tools.hand_over import ESCALATE_TO_HUMAN
from tools.ledger import Ledger
from tools.proposal import Action
from tools.ticket import Ticket

performed = []  # (idempotency key, dollars), for each call of perform()


class Killed(BaseException):
    """Nothing catches it, so the ledger is left as a kill would leave it."""


class Amount(Arguments):
    dollars: int


class Waiver(Action):
    user: str
    dollars: int = Field(gt=0)
    staff_note: str = ""

    def approved_by_policy(self):
        return self.dollars < 20

    def check(self):
        return "nobody may waive 13" if self.dollars == 13 else None

    def perform(self, idempotency_key):
        performed.append((idempotency_key, self.dollars))
        return "receipt"


def domain_with(kind=Waiver, **changes):
    def tools(ticket, ledger):
        def waive(amount):
            return kind(user=ticket.customer_id, dollars=amount.dollars)

        tool = Tool("waive_fee", "Waive a fee.", Amount, kind, waive, needs_approval=True)
        return [tool, ESCALATE_TO_HUMAN]

    def guard(ticket):
        return "a threat" if "lawyer" in ticket.text else None

    return replace(Domain("fees", "You waive fees.", tools, [kind], guard, max_steps=30), **changes)


def obey(request):
    """One call for each order since the last reply, and then a reply."""
    if is_second_look(request):
        return says("yes")
    messages = request["messages"]
    if any("filtered" in str(message.get("content")) for message in messages):
        raise ModelError("HTTP 400: the content filter")
    if sum(len(str(message.get("content"))) for message in messages) > 20_000:
        raise TooLong("the context is full")
    turn = list(takewhile(lambda message: not _ends_a_turn(message), reversed(messages)))[::-1]
    orders = [m["content"].split() for m in turn if m["role"] == "user"]
    orders = [words for words in orders if words[0] in ("waive", "withdraw", "person")]
    for verb, *rest in orders[sum(message["role"] == "tool" for message in turn) :]:
        number = int(rest[0]) if rest and rest[0].isdigit() else None
        if verb == "waive":
            return calls(call("waive_fee", {"dollars": number}))
        if verb == "withdraw":
            return calls(call("withdraw_request", {"number": number}))
        return calls(call("escalate_to_human", {"reason": "Asked for a person."}))
    return says("Noted.")


def _ends_a_turn(message):
    return message.get("content") in ("Noted.", "Asked for a person.")


def killed(request):
    raise Killed


def down(request):
    raise ModelError("HTTP 503: down")


def after_a_call(then):
    """A model that makes its first call, and is `then` from there on."""
    return lambda request: (then if request["messages"][-1]["role"] == "tool" else obey)(request)


@dataclass
class Desk:
    ledger: Ledger = field(default_factory=Ledger)
    domain: Domain = field(default_factory=domain_with)

    def __post_init__(self):
        performed.clear()

    def send(self, text, talk="c1", who="jo", model=obey, **more):
        """The run, or None if it was killed. With `talk=None` it is a lone ticket."""
        ticket = Ticket(body=text, customer_id=who, **more)
        with suppress(Killed):
            return handle(self.domain, Model("m", model), ticket, self.ledger, conversation=talk)

    def approve(self, proposal, **changes):
        return self.domain.approve(self.ledger, proposal.id, "kim", changes=changes)

    def close(self, name):
        return self.ledger.hand_overs.close(name, "kim")

    def statuses(self):
        return [proposal.status for proposal in self.ledger.proposals()]

    def waiting(self):
        """What staff are shown: the customer's words in each ticket."""
        return [ticket["body"].split("\n\n") for ticket in self.ledger.escalations()]


def read_by_the_model(run):
    return [message["content"] for message in run.messages if message["role"] == "user"]
