"""The shop's guard: the wording of a ticket, and then the shop's records."""

from guardrails.escalation import check_text
from tools.shop.records import Shop
from tools.ticket import Ticket


def check_records(ticket: Ticket, shop: Shop) -> str | None:
    """Why the shop's records call for a person, however calm the ticket is."""
    customer = shop.customer(ticket.customer_id)
    if customer is None:
        return None
    if customer.fraud_flag:
        return f"fraud_flag: customer {customer.customer_id} is flagged for fraud"
    for other in shop.open_tickets:
        if other.ticket_id == ticket.ticket_id or shop.customer(other.customer_id) is not customer:
            continue
        if other.order_id and (
            other.order_id == ticket.order_id
            or shop.order(other.customer_id, other.order_id) in shop.orders_named(ticket)
        ):
            return f"repeat_ticket: ticket {other.ticket_id} is still open on {other.order_id}"
    return None


def guard(ticket: Ticket, shop: Shop) -> str | None:
    """The reason to hand this ticket to a person at once, or None to let the agent try."""
    return check_text(ticket.text) or check_records(ticket, shop)
