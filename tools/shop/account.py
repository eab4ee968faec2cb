"""A customer's orders as they stand now: the shop's records, with what the ledger adds to them."""

from datetime import date

from pydantic import BaseModel

from tools.contracts import Arguments
from tools.ledger import Ledger
from tools.proposal import StoredAction
from tools.refund import Proposal, dollars
from tools.shop.records import Order
from tools.shop.schemas import OrderFound, status_of

MAX_LISTED = 10
NO_ACCOUNT = (
    "Your account was not found. Could you sign in, or write from the email address that you "
    "ordered with, and include the order number?"
)


class OrderNow(OrderFound):
    requests: list[str] = []  # a sentence for each refund or cancellation

    def __str__(self) -> str:
        return " ".join([super().__str__(), *self.requests])

    @property
    def line(self) -> str:
        items = ", ".join(item.name for item in self.order.items)
        return f"Order {self.order.order_id} ({items}) {status_of(self.order)}."


class Orders(BaseModel):
    orders: list[OrderNow]
    older: int = 0  # how many more there are
    requests: list[str] = []  # on older orders too

    def __str__(self) -> str:
        lines = [found.line for found in self.orders] or ["There are no orders on this account."]
        if self.older:
            lines.append(f"Older orders that are not listed: {self.older}.")
        return " ".join([*lines, *self.requests])


def on_order(order: Order, customer_id: str, ledger: Ledger) -> list[StoredAction]:
    return ledger.proposals_under(customer_id.lower(), order.order_id.lower())


def as_it_stands(order: Order, customer_id: str, ledger: Ledger) -> OrderNow:
    held = (ledger.proposal_for(customer_id, order.order_id, item.name) for item in order.items)
    # By the order, since an item may have been renamed after it was cancelled.
    others = [p for p in on_order(order, customer_id, ledger) if p.status == "done"]
    requests = []
    for proposal in {proposal.id: proposal for proposal in [*held, *others] if proposal}.values():
        state = {"paid": "was paid", "denied": "was declined by our team"}.get(
            proposal.status, "is waiting for approval by our team"
        )
        if isinstance(proposal, Proposal):
            amount, items = dollars(proposal.amount_cents), " and the ".join(proposal.items)
            requests.append(f"Your refund of {amount} for the {items} {state}.")
        elif proposal.status == "done":
            order = order.model_copy(update={"status": "cancelled"})
        else:
            requests.append(f"Your request to cancel order {order.order_id} {state}.")
    return OrderNow(order=order, requests=requests)


def listing(orders: list[Order], customer_id: str, ledger: Ledger) -> Orders:
    def age(order: Order) -> date:  # the records hold no date of purchase
        return order.delivery_date or (date.max if order.on_its_way else date.min)

    found = [as_it_stands(o, customer_id, ledger) for o in sorted(orders, key=age, reverse=True)]
    requests = [sentence for order in found for sentence in order.requests][:MAX_LISTED]
    return Orders(orders=found[:MAX_LISTED], older=len(found[MAX_LISTED:]), requests=requests)


class NoArguments(Arguments):  # `Arguments` itself would send its docstring to the model
    pass
