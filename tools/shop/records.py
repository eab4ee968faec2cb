"""The mock shop's records, read from a JSON file. In a fork, your database goes here."""

import re
from collections import Counter
from datetime import date
from functools import cached_property
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from tools.files import Cents, Entry, Text, lower, read_json, validate
from tools.ticket import Ticket

BUILT_IN = Path(__file__).with_name("shop.json")


class Customer(Entry):
    customer_id: Text
    name: str = ""
    email: str | None = None
    fraud_flag: bool = False


class Item(Entry):
    name: Text
    price_cents: Cents
    final_sale: bool = False


class Order(Entry):
    order_id: Text
    customer_id: Text
    status: Annotated[
        Literal["processing", "shipped", "delivered", "cancelled"], BeforeValidator(lower)
    ]
    delivery_date: date | None = None
    items: list[Item] = Field(min_length=1, fail_fast=True)

    @model_validator(mode="after")
    def _items_can_be_told_apart(self) -> Self:
        _unique(f"{self.order_id}'s item name", [item.name for item in self.items])
        return self

    @property
    def on_its_way(self) -> bool:
        return self.status in ("processing", "shipped")

    def answers_to(self, text: str) -> bool:
        """Customers write ord_1004 as 'ORD_1004', '#1004' or '1004'."""
        own = self.order_id.lower()
        return text.strip("# ").lower() in (own.strip("#"), re.sub(r"^\D+", "", own) or own)


class Article(Entry):
    title: Text
    body: Text


class OpenTicket(Entry):
    ticket_id: Text
    customer_id: Text
    order_id: str | None = None


class Shop(Entry):
    today: date
    # A list stops at its first bad entry: a file in the wrong format would have millions.
    customers: list[Customer] = Field(fail_fast=True)
    orders: list[Order] = Field(fail_fast=True)
    articles: list[Article] = Field(default=[], fail_fast=True)
    open_tickets: list[OpenTicket] = Field(default=[], fail_fast=True)

    @model_validator(mode="after")
    def _ids_agree(self) -> Self:
        _unique("customer_id", [customer.customer_id for customer in self.customers])
        _unique("email", [customer.email for customer in self.customers if customer.email])
        _unique("order_id", [order.order_id for order in self.orders])
        owners = {f"order {order.order_id}": order.customer_id for order in self.orders}
        owners |= {f"open ticket {t.ticket_id}": t.customer_id for t in self.open_tickets}
        for record, owner in owners.items():
            if not self.customer(owner):
                raise ValueError(f"{record}, customer_id: {owner} is not in customers")
        return self

    @cached_property
    def _customers(self) -> dict[str, Customer]:
        return {key.lower(): c for c in self.customers for key in (c.email, c.customer_id) if key}

    @cached_property
    def _orders(self) -> dict[str, list[Order]]:
        orders: dict[str, list[Order]] = {}
        for order in self.orders:
            owner = self._customers[order.customer_id.lower()]
            orders.setdefault(owner.customer_id, []).append(order)
        return orders

    def customer(self, id_or_email: str) -> Customer | None:
        return self._customers.get(id_or_email.lower())

    def orders_of(self, customer_id: str) -> list[Order]:
        customer = self.customer(customer_id)
        return self._orders.get(customer.customer_id, []) if customer else []

    def order(self, customer_id: str, order_id: str) -> Order | None:
        """Searches this customer's orders only, so another's looks like one that does not exist."""
        orders = self.orders_of(customer_id)
        exact = [order for order in orders if order.order_id == order_id]
        found = exact or [order for order in orders if order.answers_to(order_id)]
        return found[0] if len(found) == 1 else None

    def orders_named(self, ticket: Ticket) -> list[Order]:
        """The customer's own orders that a ticket names, in its order field or in its text."""
        found = (self.order(ticket.customer_id, word) for word in order_numbers(ticket))
        return list({order.order_id: order for order in found if order}.values())


def order_numbers(ticket: Ticket) -> list[str]:
    """Everything in a ticket that could be an order's id: any word with a digit, bar prices."""
    words = (word.strip("-") for word in re.findall(r"[$\w-]+", ticket.text))
    numbers = [w for w in words if len(w) > 2 and "$" not in w and re.search(r"\d", w)]
    return [number for number in dict.fromkeys([ticket.order_id, *numbers]) if number]


def load_shop(path: Path | str | None = None) -> Shop:
    path = Path(path or BUILT_IN)
    return validate(Shop, read_json(path), str(path))


def _unique(what: str, values: list[str]) -> None:
    for value, count in Counter(value.lower() for value in values).items():
        if count > 1:
            raise ValueError(f"{what} {value!r} appears {count} times; give each its own")
