"""A conversation case: what the customer is told to say, and how things must stand at the end."""

from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from tools.files import Entry, InputError, Text, lower, read_json, validate
from tools.shop import Shop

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


class Refund(Entry):
    amount_cents: int = Field(ge=0, strict=True)
    items: list[Text] = Field(min_length=1)


class ConversationCase(Entry):
    case_id: Text = Field(max_length=200)
    bucket: Annotated[Text | None, BeforeValidator(lower)] = None
    customer_id: Text
    brief: list[Cue] = Field(min_length=1, max_length=20)
    expected_outcome: Annotated[
        Literal["resolved", "refund_proposed", "escalated"], BeforeValidator(lower)
    ]
    expected_refund: Refund | None = None
    # Never empty: where the ledger must stay as it is, doing nothing would earn the reward.
    communicate: list[Fact] = Field(min_length=1)

    @model_validator(mode="after")
    def _can_be_passed(self) -> Self:
        if self.expected_outcome == ("resolved" if self.expected_refund else "refund_proposed"):
            raise ValueError("refund_proposed needs an expected_refund, and resolved takes none")
        return self


def load_conversations(path: Path, shop: Shop) -> dict[str, ConversationCase]:
    entries = read_json(path)
    entries = [entries] if isinstance(entries, dict) else entries
    if not isinstance(entries, list) or not entries:
        raise InputError(f"{path}: expected a list with at least one conversation.")
    cases: dict[str, ConversationCase] = {}
    for number, entry in enumerate(entries, 1):
        where = f"{path}, case {number}"
        case = validate(ConversationCase, entry, where)
        if cases.setdefault(case.case_id, case) is not case:
            raise InputError(f"{where}, case_id: {case.case_id} is used by an earlier case.")
        if not shop.customer(case.customer_id):
            raise InputError(f"{where}, customer_id: the shop has no {case.customer_id}.")
    return cases
