"""The shop's tools, bound to one ticket so that they act for its customer only."""

from dataclasses import replace

from tools.contracts import Tool, ToolError
from tools.hand_over import ESCALATE_TO_HUMAN
from tools.ledger import Ledger
from tools.proposal import StoredAction
from tools.refund import Draft, Proposal, dollars
from tools.shop.account import (
    NO_ACCOUNT,
    NoArguments,
    OrderNow,
    Orders,
    as_it_stands,
    listing,
    on_order,
)
from tools.shop.actions import Cancel, Refund
from tools.shop.policy import REFUND_DAYS, why_not_cancellable, why_not_refundable
from tools.shop.records import Item, Order, Shop
from tools.shop.schemas import (
    ArticlesFound,
    Eligibility,
    ItemArguments,
    OrderArguments,
    OrderFound,
    SearchArguments,
    Verdict,
)
from tools.shop.search import search
from tools.ticket import Ticket


def shop_tools(shop: Shop, ticket: Ticket, ledger: Ledger, file: str = "") -> list[Tool]:
    """All seven. `file` is the shop's, which an approval reads again."""
    lookup, search, check, refund, hand_over = support_tools(shop, ticket, ledger)
    customer = shop.customer(ticket.customer_id)

    def customer_id() -> str:
        if customer is None:
            raise ToolError(NO_ACCOUNT)
        return customer.customer_id

    def list_orders(arguments: NoArguments) -> Orders:
        return listing(shop.orders_of(customer_id()), customer_id(), ledger)

    def order_lookup(arguments: OrderArguments) -> OrderNow:
        owner = customer_id()
        return as_it_stands(_find_order(shop, owner, arguments.order_id), owner, ledger)

    def issue_refund(arguments: ItemArguments) -> Refund:
        draft = Refund(**refund.run(arguments).model_dump(), shop=file)
        if any(ledger.proposal_for(customer_id(), draft.order_id, item) for item in draft.items):
            raise _already(order_lookup(arguments))  # another ticket got there since the check
        return draft

    def cancel_order(arguments: OrderArguments) -> Cancel:
        found = order_lookup(arguments)
        order = found.order
        if reason := why_not_cancellable(order):
            raise ToolError(f"Order {order.order_id} cannot be cancelled because {reason}.")
        if found.requests:
            raise _already(found)
        items = [item.name for item in order.items]
        return Cancel(customer_id=customer_id(), order_id=order.order_id, items=items, shop=file)

    return [
        Tool(
            "list_orders",
            "List this customer's orders, newest first, and their refunds.",
            NoArguments,
            Orders,
            list_orders,
        ),
        replace(lookup, result=OrderNow, run=order_lookup),
        search,
        check,
        replace(refund, result=Refund, run=issue_refund),
        Tool(
            "cancel_order",
            "Request that an order which has not shipped be cancelled. A person must approve it.",
            OrderArguments,
            Cancel,
            cancel_order,
            needs_approval=True,
        ),
        hand_over,
    ]


def support_tools(shop: Shop, ticket: Ticket, ledger: Ledger) -> list[Tool]:
    """The five that are enough when every ticket gives its order number."""
    customer = shop.customer(ticket.customer_id)
    customer_id = customer.customer_id if customer else ""
    cleared: set[tuple[str, str]] = (
        set()
    )  # what refund_eligibility said yes to in this conversation

    def judge(order: Order, item: Item) -> Verdict:
        reason = why_not_refundable(order, item, shop.today)
        held = ledger.proposal_for(customer_id, order.order_id, item.name)
        earlier = held if isinstance(held, Proposal) else None
        if held and not earlier and not _came_too_late(held, order):
            reason = "cancelling the order was already requested"
        if any(p.status == "done" for p in on_order(order, customer_id, ledger)):
            reason = "the order was cancelled"
        if earlier:
            reason = (
                f"a refund of {dollars(earlier.amount_cents)} "
                + {
                    "pending": "is already waiting for approval",
                    "paid": "was already paid",
                    "denied": "was already declined by our team",
                }[earlier.status]
            )
        yes = f"it is within the {REFUND_DAYS}-day refund window"
        return Verdict(item=item.name, eligible=not reason, reason=reason or yes, earlier=earlier)

    def order_lookup(arguments: OrderArguments) -> OrderFound:
        return OrderFound(order=_find_order(shop, customer_id, arguments.order_id))

    def kb_search(arguments: SearchArguments) -> ArticlesFound:
        return ArticlesFound(articles=search(shop.articles, arguments.query))

    def refund_eligibility(arguments: ItemArguments) -> Eligibility:
        order = _find_order(shop, customer_id, arguments.order_id)
        verdicts = [judge(order, item) for item in _find_items(order, arguments.items)]
        check = Eligibility(order_id=order.order_id, verdicts=verdicts, customer_id=customer_id)
        note(check)
        return check

    def note(check: Eligibility) -> None:
        cleared.update((check.order_id, v.item) for v in check.verdicts if v.eligible)

    def issue_refund(arguments: ItemArguments) -> Draft:
        order = _find_order(shop, customer_id, arguments.order_id)
        items = _find_items(order, arguments.items)
        for item in items:
            if (order.order_id, item.name) not in cleared:
                raise ToolError(
                    f"Nothing was refunded: refund_eligibility has not said yes to the {item.name}."
                    " Check first, and refund only the items that it allows."
                )
        for cancel in on_order(order, customer_id, ledger):
            if _came_too_late(cancel, order):  # it would hold the items for ever
                ledger.withdraw(cancel.id, "the shop", "the order was delivered first")
        return Draft(
            customer_id=customer_id,
            order_id=order.order_id,
            items=[item.name for item in items],
            amount_cents=sum(item.price_cents for item in items),
        )

    return [
        Tool(
            "order_lookup",
            "Get an order's status, delivery date, items and prices.",
            OrderArguments,
            OrderFound,
            order_lookup,
        ),
        Tool(
            "kb_search",
            "Search the help articles for the answer to a general question.",
            SearchArguments,
            ArticlesFound,
            kb_search,
        ),
        Tool(
            "refund_eligibility",
            "Check whether items of an order can be refunded, and why.",
            ItemArguments,
            Eligibility,
            refund_eligibility,
            recall=note,
        ),
        Tool(
            "issue_refund",
            "Request a refund of items that refund_eligibility allowed. A person must approve it.",
            ItemArguments,
            Draft,
            issue_refund,
            needs_approval=True,
        ),
        ESCALATE_TO_HUMAN,
    ]


def _came_too_late(proposal: StoredAction, order: Order) -> bool:
    """A cancellation that nobody approved before the order arrived, and that nobody now can."""
    return proposal.action == "cancel" and not proposal.decided_by and order.status == "delivered"


def _already(found: OrderNow) -> ToolError:
    return ToolError(f"This was already requested. {' '.join(found.requests)}".strip())


def _find_order(shop: Shop, customer_id: str, order_id: str) -> Order:
    if order := shop.order(customer_id, order_id):
        return order
    raise ToolError(
        f"Order {order_id} was not found on this account. Please check the order number."
    )


def _find_items(order: Order, names: list[str]) -> list[Item]:
    """The named items, each once however often it was named."""
    wanted = {name.strip().lower() for name in names}
    if unknown := wanted - {item.name.lower() for item in order.items}:
        listed = ", ".join(item.name for item in order.items)
        raise ToolError(
            f"Order {order.order_id} has no item named {min(unknown)!r}. Use these names: {listed}."
        )
    return [item for item in order.items if item.name.lower() in wanted]
