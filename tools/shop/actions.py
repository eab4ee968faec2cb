"""What the shop asks a person to approve: a refund, or cancelling an order."""

from functools import cached_property
from typing import Any, ClassVar, Self

from pydantic import Field

from tools.ledger import Ledger
from tools.proposal import Action, StoredAction
from tools.shop import payments
from tools.shop.policy import dollars, why_not_cancellable, why_not_refundable
from tools.shop.records import Item, Order, Shop, load_shop


def item_key(customer_id: str, order_id: str, item: str) -> tuple[str, str, str]:
    # The shop's file is left out on purpose: a copy of it must not make an item refundable again.
    return customer_id.lower(), order_id.lower(), item.lower()


class OnItems(Action):
    """Refunds and cancellations share their keys, so an item can have only one of the two."""

    top_level_fields: ClassVar[tuple[str, ...]] = ("customer_id", "order_id")

    customer_id: str
    order_id: str
    items: list[str] = Field(min_length=1)
    shop: str = ""  # the shop's file; empty for the built-in shop

    def ledger_keys(self, domain: str) -> list[tuple[Any, ...]]:
        return sorted(item_key(self.customer_id, self.order_id, item) for item in self.items)

    def with_changes(self, changes: dict[str, Any]) -> Self:
        raise ValueError("an order is cancelled whole, or not at all")

    @cached_property
    def _shop(self) -> Shop:
        return load_shop(self.shop)

    @property
    def _order(self) -> Order | None:
        return self._shop.order(self.customer_id, self.order_id)

    def check(self) -> str | None:
        """The policy once more, on the shop's records as they are by now."""
        customer = self._shop.customer(self.customer_id)
        if customer is None or self._order is None:
            return f"order {self.order_id} is no longer on this customer's account"
        if customer.fraud_flag:
            return "the customer is flagged for fraud"
        return self._why_not(self._order)

    def _why_not(self, order: Order) -> str | None:
        raise NotImplementedError

    def _approved_before(self, ledger: Ledger) -> list[StoredAction]:
        """On this order, whatever its items and its customer were called at the time."""
        others = ledger.proposals_with("order_id", self.order_id)
        return [p for p in others if p.decided_by and p.status not in ("denied", "withdrawn")]


class Refund(OnItems):
    once: ClassVar[bool] = True
    outcome_name: ClassVar[str] = "refund_proposed"
    done_status: ClassVar[str] = "paid"
    top_level_fields = (*OnItems.top_level_fields, "items", "amount_cents", "shop")

    action: str = "refund"
    amount_cents: int = Field(ge=0)  # code worked it out, and not the model
    _less_on_purpose: bool = False

    def with_changes(self, changes: dict[str, Any]) -> Self:
        """Staff may take items out, and the amount follows. Or they may pay less."""
        if fixed := changes.keys() - {"items", "amount_cents"}:
            raise ValueError(f"a refund's {min(fixed)} is fixed. Change items or amount_cents")
        changed = Action.with_changes(self, changes)
        kept = {name.lower() for name in changed.items}
        if added := kept - {name.lower() for name in self.items}:
            raise ValueError(f"{min(added)!r} is not among its items: {', '.join(self.items)}")
        changed.items = [name for name in self.items if name.lower() in kept]
        if "amount_cents" in changes:
            changed._less_on_purpose = True
        elif changed.items != self.items and self._order:
            changed.amount_cents = sum(item.price_cents for item in changed._items(self._order))
        if changed.amount_cents > self.amount_cents:
            raise ValueError(f"that is more than the {dollars(self.amount_cents)} asked for")
        return changed

    def _items(self, order: Order) -> list[Item]:
        return [item for item in order.items if item.name in self.items]

    def _why_not(self, order: Order) -> str | None:
        items = self._items(order)
        total = sum(item.price_cents for item in items)
        if self._less_on_purpose and self.amount_cents > total:
            return f"those items cost {dollars(total)}"
        if len(items) != len(self.items) or not (
            self._less_on_purpose or self.amount_cents == total
        ):
            return "the order's items or prices have changed"
        # They asked in time, and the days that staff took to decide do not count against them.
        day = min(order.delivery_date or self._shop.today, self._shop.today)
        return next(filter(None, (why_not_refundable(order, item, day) for item in items)), None)

    def conflicts_in(self, ledger: Ledger) -> str | None:
        given = 0
        for other in self._approved_before(ledger):
            if other.action == "cancel":
                return "the order was cancelled"
            for item in self.items:
                if item.lower() in map(str.lower, other.details["items"]):
                    return f"a refund of the {item} was already approved"
            given += other.details["amount_cents"]
        # An item can be renamed, so the sum is held too.
        total = sum(item.price_cents for item in self._order.items) if self._order else 0
        if given + self.amount_cents > total:
            return f"{dollars(given)} of the order's {dollars(total)} was already refunded"
        return None

    def perform(self, idempotency_key: str) -> str:
        return payments.pay(self.customer_id, self.amount_cents, idempotency_key)

    def in_words(self) -> str:
        return f"a refund of {dollars(self.amount_cents)} for the {' and the '.join(self.items)}"

    def __str__(self) -> str:
        return f"A{self.in_words()[1:]} is now waiting for approval by our team."


class Cancel(OnItems):
    def held_while(self) -> str:
        return "pending done"  # an order that was not cancelled after all can still be returned

    def _why_not(self, order: Order) -> str | None:
        return why_not_cancellable(order)

    def conflicts_in(self, ledger: Ledger) -> str | None:
        for other in self._approved_before(ledger):
            return f"the {other.action} request {other.id} was already approved for this order"
        return None

    def perform(self, idempotency_key: str) -> str:
        return payments.cancel(self.order_id, idempotency_key)

    def in_words(self) -> str:
        return f"cancelling order {self.order_id}"

    def __str__(self) -> str:
        order = f"order {self.order_id} ({', '.join(self.items)})"
        return f"Cancelling {order} is now waiting for approval by our team."


ACTIONS = (Refund, Cancel)
