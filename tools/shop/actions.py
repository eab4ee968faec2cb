"""What the shop asks a person to approve: a refund, or cancelling an order."""

from functools import cached_property
from typing import Any, Self

from pydantic import PrivateAttr

from tools.ledger import Ledger
from tools.proposal import Action, StoredAction
from tools.refund import Draft, Proposal, item_keys
from tools.shop import payments
from tools.shop.policy import why_not_cancellable_now, why_not_payable, why_not_payable_too
from tools.shop.records import Shop, load_shop


class Refund(Draft):
    shop: str = ""  # the shop's file; empty for the built-in shop
    _proposal: Proposal = PrivateAttr()  # the policy and the payment take the stored form

    @cached_property
    def _records(self) -> Shop:
        return load_shop(self.shop)

    def check(self) -> str | None:
        return why_not_payable(self._proposal, self._records)

    def _conflict(self, ledger: Ledger) -> str | None:
        order = self._records.order(self.customer_id, self.order_id)
        assert order  # check() found it
        return why_not_payable_too(self._proposal, order, _approved(ledger, self.order_id))

    def perform(self, idempotency_key: str) -> str:
        return payments.pay(self._proposal)

    @classmethod
    def _restored(cls, proposal: StoredAction) -> Self | None:
        if not isinstance(proposal, Proposal):
            return None
        refund = cls.model_validate(
            proposal.details | proposal.model_dump(include=set(Refund.model_fields))
        )
        refund._proposal = proposal
        return refund


class Cancel(Action):
    customer_id: str
    order_id: str
    items: list[str]
    shop: str = ""

    def unique_by(self) -> list[tuple[Any, ...]]:
        return item_keys(self.customer_id, self.order_id, self.items)

    def check(self) -> str | None:
        return why_not_cancellable_now(load_shop(self.shop), self.customer_id, self.order_id)

    def _conflict(self, ledger: Ledger) -> str | None:
        for other in _approved(ledger, self.order_id):
            return f"the {other.action} request {other.id} was already approved for this order"
        return None

    def perform(self, idempotency_key: str) -> str:
        return payments.cancel(self.order_id, idempotency_key)

    def __str__(self) -> str:
        order = f"order {self.order_id} ({', '.join(self.items)})"
        return f"Cancelling {order} is now waiting for approval by our team."

    def in_words(self) -> str:
        return f"cancelling order {self.order_id}"

    def _ledger_keys(self, domain: str) -> list[tuple[Any, ...]]:
        return self._keys()  # the refund's very keys, so the ledger lets an order have only one

    def _held_while(self) -> str:
        return "pending done"  # an order that was not cancelled after all can still be returned

    def _stored(self, **record: Any) -> StoredAction:
        return super()._stored(customer_id=self.customer_id, order_id=self.order_id, **record)


def _approved(ledger: Ledger, order_id: str) -> list[StoredAction]:
    """Done or under way, whatever the order's items and customer were called at the time."""
    decided = [p for p in ledger.proposals_with("order_id", order_id) if p.decided_by is not None]
    return [proposal for proposal in decided if proposal.status not in ("denied", "withdrawn")]


ACTIONS = (Refund, Cancel)
