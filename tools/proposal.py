"""What a gated tool asks for, and what that becomes once it is stored."""

from typing import Literal

from pydantic import BaseModel, Field


def dollars(cents: int) -> str:
    return f"${cents // 100:,}.{cents % 100:02}"


class Draft(BaseModel):
    """A gated tool's result. Code computed every field; none is the model's word."""

    action: str = "refund"
    customer_id: str
    order_id: str
    items: list[str] = Field(min_length=1)
    amount_cents: int = Field(ge=0)

    def __str__(self) -> str:
        amount, items = dollars(self.amount_cents), " and the ".join(self.items)
        return (
            f"A {self.action} of {amount} for the {items} is now waiting for approval by our team."
        )


class Proposal(Draft):
    """A draft in the ledger."""

    id: str
    ticket_id: str
    shop: str = ""  # the shop's file; empty for the built-in shop
    status: Literal["pending", "paid", "denied"] = "pending"
    handed_over: bool = False  # its ticket went to a person afterwards
    decided_by: str | None = None  # set while still pending: approved, but the payment broke off
    decided_at: str | None = None
    decision_reason: str | None = None
    receipt: str | None = None
