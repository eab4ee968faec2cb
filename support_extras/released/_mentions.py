"""Which orders a customer's words point to. What they want done is the model's to say."""

import re
from collections.abc import Sequence

from tools.shop import Shop, order_numbers
from tools.shop.account import OrderNow
from tools.shop.search import keywords
from tools.ticket import Ticket


def own_numbers(shop: Shop, ticket: Ticket) -> list[str]:
    """The customer's orders that a ticket gives by number, or else what is shaped like one."""
    if own := shop.orders_named(ticket):
        return [order.order_id for order in own]
    shapes = {_shape(order.order_id) for order in shop.orders_of(ticket.customer_id)}
    numbers = order_numbers(ticket)
    return [n for n in numbers if n == ticket.order_id or _shape(n) in shapes][:10]


def orders_meant(orders: Sequence[OrderNow], said: Sequence[str]) -> list[OrderNow]:
    """Those that the latest message to name any names best, by number or by their items."""
    for text in reversed(said):
        if by_number := [found for found in orders if found.order.order_id in text]:
            return by_number
        words = keywords(text)
        shared = [max(len(words & keywords(i.name)) for i in found.order.items) for found in orders]
        if best := max(shared, default=0):
            return [found for found, count in zip(orders, shared, strict=True) if count == best]
    return []


def _shape(number: str) -> str:
    return re.sub(r"\d+", "0", number.lower())
