"""`support-agent shop`: the customers and orders to try things on."""

from argparse import Namespace

from agent.terminal import say
from support_extras.commands.widgets import table
from tools.shop.policy import dollars
from tools.shop.records import load_shop


def main(options: Namespace) -> int:
    records = load_shop(options.shop)
    say(f"In this shop, today is {records.today}.\n")
    people = []
    for customer in records.customers:
        notes = ["fraud flag"] * customer.fraud_flag + [
            f"open ticket on {ticket.order_id or 'no order'}"
            for ticket in records.open_tickets
            if ticket.customer_id == customer.customer_id
        ]
        people.append([customer.customer_id, customer.email or "", ", ".join(notes)])
    table(["customer", "email", "notes"], people)
    say()
    orders = []
    for order in records.orders:
        items = "\n".join(
            f"{item.name} {dollars(item.price_cents)}"
            + (" (final sale)" if item.final_sale else "")
            for item in order.items
        )
        day = str(order.delivery_date or "")
        orders.append([order.order_id, order.customer_id, order.status, day, items])
    table(["order", "customer", "status", "delivery", "items"], orders)
    say("\nHelp articles: " + "; ".join(article.title for article in records.articles))
    return 0
