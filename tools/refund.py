"""A refund as it is stored. Released ledgers and payment providers hold its fields and ids.

Any other action needs only `proposal.py`.
"""

import json
from collections.abc import Callable, Iterable
from typing import Any, ClassVar, Literal, Self

from pydantic import ConfigDict, Field, model_validator

from tools.proposal import Action, StoredAction


def dollars(cents: int) -> str:
    return f"${cents // 100:,}.{cents % 100:02}"


def item_keys(customer_id: str, order_id: str, items: Iterable[str]) -> list[tuple[Any, ...]]:
    # The shop's file is left out on purpose: a copy of it must not make an item refundable again.
    return sorted((customer_id.lower(), order_id.lower(), item.lower()) for item in items)


class Draft(Action):
    """Money back for some items of an order. Code computed every field, not the model."""

    model_config = ConfigDict(extra="ignore")
    once: ClassVar[bool] = True

    action: str = "refund"
    customer_id: str
    order_id: str
    items: list[str] = Field(min_length=1)
    amount_cents: int = Field(ge=0)

    def unique_by(self) -> list[tuple[Any, ...]]:
        return item_keys(self.customer_id, self.order_id, self.items)

    def __str__(self) -> str:
        amount, items = dollars(self.amount_cents), " and the ".join(self.items)
        return (
            f"A {self.action} of {amount} for the {items} is now waiting for approval by our team."
        )

    def in_words(self) -> str:
        items = " and the ".join(self.items)
        return f"a {self.action} of {dollars(self.amount_cents)} for the {items}"

    def _ledger_keys(self, domain: str) -> list[tuple[Any, ...]]:
        return self._keys()

    def _held_while(self) -> str:
        return "pending paid denied" if self.once else "pending"

    def _stored(self, **record: Any) -> "Proposal":
        details = self._details()
        own = {name: value for name, value in details.items() if name in _DESCRIBED}
        return Proposal.model_validate(own | {"details": details} | record)

    @classmethod
    def _restored(cls, proposal: StoredAction) -> Self | None:
        return cls.model_validate(proposal.details) if isinstance(proposal, Proposal) else None


_DESCRIBED = {*Draft.model_fields, "shop"}  # any other field is a subclass's, and is listed apart


class Proposal(Draft, StoredAction):
    """A draft in the ledger, with its fields beside the decision's as well as in `details`."""

    model_config = ConfigDict(extra="ignore")
    outcome: ClassVar[str] = "refund_proposed"
    done: ClassVar[str] = "paid"

    details: dict[str, Any] = {}
    shop: str = ""  # the shop's file; empty for the built-in shop
    status: Literal["pending", "paid", "denied", "withdrawn"] = "pending"

    @model_validator(mode="after")
    def _fill_in_for_format_1(self) -> Self:
        self.domain = self.domain or "shop"
        self.details = self.details or self.model_dump(include=set(Draft.model_fields))
        return self

    def describe(self) -> str:
        what = f"{self.action} {dollars(self.amount_cents)} for {', '.join(self.items)}"
        more = {k: v for k, v in self.details.items() if k not in _DESCRIBED}
        whose = f"{what} (order {self.order_id}, customer {self.customer_id})"
        return StoredAction.describe(self.model_copy(update={"action": whose, "details": more}))


def refunds(proposals: Iterable[StoredAction]) -> list[Proposal]:
    return [proposal for proposal in proposals if isinstance(proposal, Proposal)]


def upgrade_format_1(sql: Callable[..., list[Any]]) -> None:
    """That ledger held refunds only, and no escalation could be closed."""
    for *key, held_by in sql("SELECT * FROM items"):
        sql("INSERT INTO keys VALUES (?, ?, 'pending paid denied')", json.dumps(key), held_by)
    sql("DROP TABLE items")
    for column in "closed_by", "closed_at":
        sql(f"ALTER TABLE escalations ADD {column} TEXT")
