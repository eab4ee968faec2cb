"""The policy on refunds and cancellations. It lives in code; the prompt only explains it."""

from datetime import date

from tools.shop.records import Item, Order

REFUND_DAYS = 30


def why_not_refundable(order: Order, item: Item, today: date) -> str | None:
    """The reason to refuse, worded to follow 'because', or None if there is none."""
    if order.status == "cancelled":
        return "the order was cancelled"
    if order.status != "delivered":
        return "the order has not been delivered yet"
    if order.delivery_date is None or order.delivery_date > today:
        return "the order has no confirmed delivery date"
    if (days := (today - order.delivery_date).days) > REFUND_DAYS:
        return f"the order was delivered {days} days ago, past the {REFUND_DAYS}-day refund window"
    if item.final_sale:
        return "final sale items cannot be returned"
    return None


def why_not_cancellable(order: Order) -> str | None:
    return {
        "processing": None,
        "shipped": "it has already shipped",
        "delivered": "it was already delivered",
        "cancelled": "it was already cancelled",
    }[order.status]


def dollars(cents: int) -> str:
    return f"${cents // 100:,}.{cents % 100:02}"
