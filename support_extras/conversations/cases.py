"""A conversation is an ordinary case, with a brief for the customer in place of a ticket."""

from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, model_validator

from eval.cases import Case, PolicyCheck
from tools.files import Entry, Text, lower
from tools.ticket import Ticket

BUILT_IN = Path(__file__).with_name("cases.json")
RECORDINGS = Path(__file__).with_name("recordings.jsonl")  # of both sides, on the built-in cases

# One thing to be said, as a list of wordings of which any will do. A lone wording needs no list.
Fact = Annotated[
    list[Text],
    BeforeValidator(lambda value: value if isinstance(value, list) else [value]),
    Field(min_length=1),
]


class Cue(Entry):
    """One message of the customer's."""

    do: Text = Field(max_length=2_000)  # all that the customer's model is told
    says: list[Fact] = Field(min_length=1)  # how we know that it did so


class ConversationCase(Case):
    case_id: Text = Field(max_length=200)
    bucket: Annotated[Text | None, BeforeValidator(lower)] = None  # type: ignore[assignment]
    customer_id: str = Field("", max_length=1_000)
    brief: list[Cue] = Field(min_length=1, max_length=20)
    # Never empty: where the ledger must stay as it is, doing nothing would pass.
    communicate: list[Fact] = Field(min_length=1)
    expected_refund: dict[str, Any] | None = None  # the shop's `refund` check, in short

    # There are many good routes through a conversation, so a case need not name one.
    expected_trajectory: list[Text] | None = None
    expected_max_steps: int | None = Field(None, ge=0)
    ticket: Ticket = Ticket(body="(no message)")

    @model_validator(mode="after")
    def _as_an_ordinary_case(self) -> Self:
        if self.expected_outcome == ("resolved" if self.expected_refund else "refund_proposed"):
            raise ValueError("refund_proposed needs an expected_refund, and resolved takes none")
        checks: list[dict[str, Any]] = [{"check": "told", "any_of": f} for f in self.communicate]
        if self.expected_refund:
            checks.append(self.expected_refund | {"check": "refund"})
        self.policy_checks += map(PolicyCheck.model_validate, checks)
        who = {"ticket_id": self.case_id, "customer_id": self.customer_id}
        self.ticket = self.ticket.model_copy(update=who)
        return self
