"""The shop's tools. They belong to one customer's account, so the model can reach no other.

Each answers in plain sentences: a small model does far better with a sentence that it can pass
on than with JSON that it has to interpret.
"""

from datetime import date

from pydantic import Field

from tools.contracts import Arguments, Tool, ToolError, note
from tools.hand_over import ESCALATE_TO_HUMAN
from tools.ledger import Ledger
from tools.proposal import StoredAction
from tools.shop.actions import Cancel, Refund, item_key
from tools.shop.policy import dollars, why_not_cancellable, why_not_refundable
from tools.shop.records import Item, Order, Shop
from tools.shop.search import search
from tools.ticket import Ticket

MAX_LISTED = 10
NO_ACCOUNT = (
    "Your account was not found. Could you sign in, or write from the email address that you "
    "ordered with, and include the order number?"
)


class NoArguments(Arguments):  # `Arguments` itself would send its docstring to the model
    pass


class OrderArguments(Arguments):
    order_id: str = Field(min_length=1, description="The order number, as the ticket gives it.")


class ItemArguments(OrderArguments):
    items: list[str] = Field(min_length=1, description="Item names, as the order lists them.")


class SearchArguments(Arguments):
    query: str = Field(min_length=1, description="A few keywords.")


def shop_tools(shop: Shop, ticket: Ticket, ledger: Ledger, file: str = "") -> list[Tool]:
    """All seven. `file` is the shop's, which an approval reads again."""
    account = Account(shop, ticket.customer_id, ledger, file)
    return [
        Tool(
            "list_orders",
            "List this customer's orders, newest first, and their refunds.",
            NoArguments,
            str,
            account.list_orders,
        ),
        Tool(
            "order_lookup",
            "Get an order's status, delivery date, items and prices.",
            OrderArguments,
            str,
            account.order_lookup,
        ),
        Tool(
            "kb_search",
            "Search the help articles for the answer to a general question.",
            SearchArguments,
            str,
            account.kb_search,
        ),
        Tool(
            "refund_eligibility",
            "Check whether items of an order can be refunded, and why.",
            ItemArguments,
            str,
            account.refund_eligibility,
        ),
        Tool(
            "issue_refund",
            "Request a refund of items that refund_eligibility allowed. A person must approve it.",
            ItemArguments,
            Refund,
            account.issue_refund,
            needs_approval=True,
        ),
        Tool(
            "cancel_order",
            "Request that an order which has not shipped be cancelled. A person must approve it.",
            OrderArguments,
            Cancel,
            account.cancel_order,
            needs_approval=True,
        ),
        ESCALATE_TO_HUMAN,
    ]


class Account:
    """One customer's orders as they stand now: the shop's records, and what the ledger adds."""

    def __init__(self, shop: Shop, customer_id: str, ledger: Ledger, file: str = "") -> None:
        customer = shop.customer(customer_id)
        self.customer_id = customer.customer_id if customer else ""
        self.shop, self.ledger, self.file = shop, ledger, file

    # --- The tools ---

    def list_orders(self, _: NoArguments) -> str:
        if not self.customer_id:
            raise ToolError(NO_ACCOUNT)
        orders = sorted(self.orders(), key=_age, reverse=True)
        lines = []
        for order in orders[:MAX_LISTED]:
            items = ", ".join(item.name for item in order.items)
            lines.append(f"Order {order.order_id} ({items}) {_status(order)}.")
        if len(orders) > MAX_LISTED:
            lines.append(f"These are the latest {MAX_LISTED} of your {len(orders)} orders.")
        requests = [_told(p) for order in orders for p in self.requests(order)][:MAX_LISTED]
        lines += requests or ["No refund has been requested."]
        return " ".join(lines) if orders else "There are no orders on this account."

    def order_lookup(self, given: OrderArguments) -> str:
        order = self.order(given.order_id)
        facts = [f"Order {order.order_id} {_status(order)}."]
        facts += [f"The {item.name} cost {dollars(item.price_cents)}." for item in order.items]
        if len(order.items) > 1:
            facts.append(f"The total is {dollars(sum(i.price_cents for i in order.items))}.")
        return " ".join([*facts, *map(_told, self.requests(order))])

    def kb_search(self, given: SearchArguments) -> str:
        articles = search(self.shop.articles, given.query)
        if not articles:
            return note("No help article answers this. A person has to.")
        titles = note("From " + " and ".join(article.title for article in articles) + ".")
        return " ".join([*(article.body for article in articles), titles])

    def refund_eligibility(self, given: ItemArguments) -> str:
        order, verdicts = self.order(given.order_id), []
        for item in _items(order, given.items):
            if reason := self.why_not(order, item):
                verdicts.append(f"The {item.name} cannot be refunded because {reason}.")
            else:
                verdicts.append(f"The {item.name} can be refunded.")
        return " ".join(verdicts)

    def issue_refund(self, given: ItemArguments) -> Refund:
        order = self.order(given.order_id)
        items = _items(order, given.items)
        for item in items:
            if reason := self.why_not(order, item):  # the model may not have checked
                advice = note("Nothing was refunded. Ask again for only the items that can be.")
                raise ToolError(f"The {item.name} cannot be refunded because {reason}. {advice}")
        for request in self.requests(order):
            if request.action == "cancel":  # it came too late, and would hold the items for ever
                self.ledger.withdraw(request.id, "the shop", "the order was delivered first")
        return Refund(
            customer_id=self.customer_id,
            order_id=order.order_id,
            items=[item.name for item in items],
            amount_cents=sum(item.price_cents for item in items),
            shop=self.file,
        )

    def cancel_order(self, given: OrderArguments) -> Cancel:
        order = self.order(given.order_id)
        if reason := why_not_cancellable(order):
            raise ToolError(f"Order {order.order_id} cannot be cancelled because {reason}.")
        items = [item.name for item in order.items]
        return Cancel(
            customer_id=self.customer_id, order_id=order.order_id, items=items, shop=self.file
        )

    # --- What is so ---

    def orders(self) -> list[Order]:
        return [self.order(order.order_id) for order in self.shop.orders_of(self.customer_id)]

    def order(self, order_id: str) -> Order:
        if not self.customer_id:
            raise ToolError(NO_ACCOUNT)
        order = self.shop.order(self.customer_id, order_id)
        if order is None:
            raise ToolError(
                f"Order {order_id} was not found on this account. Could you check the order number?"
            )
        # The mock's file never changes, so only the ledger knows of a cancellation.
        for proposal in self.held(order):
            if proposal.action == "cancel" and proposal.performed:
                return order.model_copy(update={"status": "cancelled"})
        return order

    def held(self, order: Order) -> list[StoredAction]:
        """The proposals that hold any of an order's items, even one that was renamed since."""
        return self.ledger.holders(self.customer_id.lower(), order.order_id.lower())

    def holder(self, order: Order, item: Item) -> StoredAction | None:
        return self.ledger.holder(item_key(self.customer_id, order.order_id, item.name))

    def requests(self, order: Order) -> list[StoredAction]:
        """The refunds on an order, and a cancellation that has not been carried out."""
        return [p for p in self.held(order) if p.action == "refund" or not p.performed]

    def why_not(self, order: Order, item: Item) -> str | None:
        held = self.holder(order, item)
        if held and held.action == "refund":
            state = {"pending": "is already waiting for approval", "paid": "was already paid"}
            fate = state.get(held.status, "was already declined by our team")
            return f"a refund of {dollars(held.details['amount_cents'])} {fate}"
        return why_not_refundable(order, item, self.shop.today)


def _items(order: Order, names: list[str]) -> list[Item]:
    """The named items, each once. "stove" will do for "camping stove", if it can mean no other."""
    wanted = []
    for name in (name.strip().lower() for name in names):
        found = [item for item in order.items if item.name.lower() == name]
        found = found or [item for item in order.items if item.name.lower().endswith(f" {name}")]
        if len(found) != 1:
            listed = ", ".join(item.name for item in order.items)
            missing = f"Order {order.order_id} has no item named {name!r}."
            raise ToolError(note(f"{missing} Use these names: {listed}."))
        wanted += found
    return [item for item in order.items if item in wanted]


def _age(order: Order) -> date:  # the records hold no date of purchase
    return order.delivery_date or (date.max if order.on_its_way else date.min)


def _status(order: Order) -> str:
    day = order.delivery_date
    on = f" on {day:%B} {day.day}, {day.year}" if day else ""
    due = f"is expected{on}" if day else "has no delivery date yet"
    return {
        "processing": f"is still processing, has not shipped, and {due}",
        "shipped": f"has shipped and {due}",
        "delivered": f"was delivered{on}",
        "cancelled": "was cancelled",
    }[order.status]


def _told(request: StoredAction) -> str:
    fates = {"paid": "was paid", "denied": "was declined by our team"}
    fate = fates.get(request.status, "is waiting for approval by our team")
    if request.action == "cancel":
        return f"Your request to cancel order {request.details['order_id']} {fate}."
    amount, items = dollars(request.details["amount_cents"]), request.details["items"]
    return f"Your refund of {amount} for the {' and the '.join(items)} {fate}."
