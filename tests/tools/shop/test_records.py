import json

import pytest

from tools.files import InputError
from tools.shop.records import load_shop
from tools.ticket import Ticket

CUSTOMER = {"customer_id": "c1", "email": "one@example.com"}
ITEM = {"name": "hat", "price_cents": 1900}
ORDER = {"order_id": "ord_1001", "customer_id": "c1", "status": "delivered", "items": [ITEM]}


@pytest.fixture
def load(tmp_path):
    def load(encoding="utf-8", **changes):
        data = {"today": "2026-03-20", "customers": [CUSTOMER], "orders": [ORDER]} | changes
        (tmp_path / "shop.json").write_text(json.dumps(data), encoding=encoding)
        return load_shop(tmp_path / "shop.json")

    return load


def test_a_byte_order_mark_and_letter_case_change_nothing(load):
    order = {"Order ID": "ord_1001", "customerId": "c1", "STATUS": " Delivered", "Items": [ITEM]}
    assert load("utf-8-sig", orders=[order]).model_dump() == load().model_dump()


@pytest.mark.parametrize("order_id", [1001, 1001.0, "1001.0"])
def test_numeric_ids(load, order_id):
    assert load(orders=[ORDER | {"order_id": order_id}]).orders[0].order_id == "1001"


@pytest.mark.parametrize(
    ("order", "said"),
    [
        ({"status": "lost"}, "orders, entry 1, status: "),
        ({"delivery_date": "01/02/2026"}, "entry 1, delivery_date: Write the date as YYYY-MM-DD"),
        ({"items": [ITEM | {"price_cents": 19.0}]}, "items, entry 1, price_cents: "),
        ({"items": [ITEM | {"price_cents": -1}]}, "items, entry 1, price_cents: "),
        ({"items": [ITEM | {"finalsale": True}]}, "items, entry 1, finalsale: "),
        ({"items": [ITEM, ITEM]}, "'hat' appears 2 times"),
        ({"customer_id": "c2"}, "order ord_1001, customer_id: c2 is not in customers"),
        ({"Status": "shipped"}, "given twice"),
    ],
)
def test_a_mistake_in_an_order_is_named(load, order, said):
    with pytest.raises(InputError, match=f"shop.json.*{said}"):
        load(orders=[ORDER | order])


@pytest.mark.parametrize(
    ("changes", "said"),
    [
        ({"orders": [ORDER, ORDER]}, "order_id 'ord_1001' appears 2 times"),
        ({"customers": [CUSTOMER, CUSTOMER | {"customer_id": "c2"}]}, "email 'one@"),
        ({"open_tickets": [{"ticket_id": "t1", "customer_id": "c2"}]}, "t1, customer_id: c2"),
        ({"encoding": "utf-16"}, "not UTF-8"),
    ],
)
def test_a_mistake_in_the_file_is_named(load, changes, said):
    with pytest.raises(InputError, match=f"shop.json.*{said}"):
        load(**changes)


def test_a_customer_is_found_by_id_or_email():
    shop = load_shop()
    assert shop.customer("One@Example.com").customer_id == "cust_001"
    assert shop.customer("cust_001").email == "one@example.com"
    assert shop.customer("") is None


@pytest.mark.parametrize("written", ["ord_1004", "ORD_1004", "#1004", "1004"])
def test_an_order_is_found_by_its_owner_only(written):
    shop = load_shop()
    assert shop.order("cust_002", written).order_id == "ord_1004"
    assert shop.order("cust_001", written) is None


def test_a_number_that_fits_two_orders_finds_neither(load):
    shop = load(orders=[ORDER, ORDER | {"order_id": "web_1001"}])
    assert shop.order("c1", "1001") is None
    assert shop.order("c1", "web_1001").order_id == "web_1001"


def test_orders_named_skips_prices_and_other_peoples_orders():
    ticket = Ticket(body="I paid $1003 for #1004, not ord_1001.", customer_id="cust_002")
    assert [order.order_id for order in load_shop().orders_named(ticket)] == ["ord_1004"]


def test_null_is_a_field_left_out_and_cents_may_be_quoted(tmp_path):
    data = json.loads(load_shop().model_dump_json()) | {"open_tickets": None}
    data["customers"][0]["name"] = None
    data["orders"][0]["items"][0]["price_cents"] = "1900"
    (tmp_path / "shop.json").write_text(json.dumps(data))
    shop = load_shop(tmp_path / "shop.json")
    assert (shop.open_tickets, shop.customers[0].name) == ([], "")
    assert shop.orders[0].items[0].price_cents == 1900


@pytest.mark.parametrize(
    ("data", "said"),
    [
        ({"today": "2026-03-20", "customers": [{}] * 5_000, "orders": []}, "entry 1, customer_id"),
        ({f"c{n}": {} for n in range(5_000)}, "5,000 fields, over the limit"),
    ],
)
def test_a_shop_in_the_wrong_format_gets_one_error(tmp_path, data, said):
    (path := tmp_path / "shop.json").write_text(json.dumps(data))
    with pytest.raises(InputError, match=said) as error:
        load_shop(path)
    assert "\n" not in str(error.value)
