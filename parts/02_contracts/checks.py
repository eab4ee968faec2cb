import json
import re
from datetime import date, timedelta
from types import ModuleType
from typing import Any
from unittest.mock import patch

from pydantic import ValidationError

from agent.model import Json
from support_extras.course.checking import expect, require
from support_extras.course.scripted import says
from support_extras.course.stage import check_imports, new_run, play  # noqa: F401

ORDER = {"order_id": "ord_1004"}
SOCKS = ORDER | {"items": ["socks"]}
GIVEN = [
    "list_orders",
    "kb_search",
    "refund_eligibility",
    "issue_refund",
    "cancel_order",
    "escalate_to_human",
]


def check_contract(work: ModuleType) -> None:
    """`Order` takes an order number as text, and nothing else.

    Inherit from Arguments, and give it one field: order_id: str = Field(description=...).
    """
    expect(list(work.Order.model_fields), ["order_id"])
    _takes_only(work.Order, ORDER, [{}, {"order_id": 1004}, ORDER | {"customer_id": "cust_006"}])


def check_tools_find_order(work: ModuleType) -> None:
    """`find_order` gives a customer their own orders, and nobody else's.

    Compare both "order_id" and "customer_id". After the loop, raise the lesson's ToolError.
    """
    orders = {order["order_id"]: order for order in work.SHOP["orders"]}
    for customer in "cust_002", "cust_007", None:
        run = work.Run(ticket={"body": "Hi."} | ({"customer_id": customer} if customer else {}))
        for number in [*orders, "ord_9999"]:
            wanted = orders.get(number, {"customer_id": "nobody"})
            if wanted["customer_id"] != customer:
                wanted = f"ToolError: Order {number} was not found on this account."
            try:
                given = work.find_order(run, number)
            except work.ToolError as error:
                given = f"ToolError: {error}"
            except KeyError:
                require(customer, wanted, "KeyError", 'Use run.ticket.get("customer_id").')
                raise
            require(given == wanted, f"for {customer} and {number}, {wanted}", given)


def check_tools_order_lookup(work: ModuleType) -> None:
    """`order_lookup` describes the order, and has its row in TOOLS.

    Return describe(find_order(run, order_id)). A row is (function, contract, description).
    """
    told = work.order_lookup(new_run(work, "cust_003"), "ord_1005")
    expect(told, "Order ord_1005 (tent $219.00) was cancelled.")
    try:
        told = work.order_lookup(new_run(work), "ord_1005")
    except work.ToolError:
        pass
    else:
        require(False, "a ToolError for someone else's order", repr(told), "Use find_order.")
    row, wanted = work.TOOLS.get("order_lookup", ()), (work.order_lookup, work.Order)
    right = len(row) == 3 and tuple(row[:2]) == wanted and isinstance(row[2], str)
    require(right, '"order_lookup": (order_lookup, Order, "its description")', work.TOOLS)


def check_execute_runs(work: ModuleType) -> None:
    """`execute` runs the named tool once, and returns what it says.

    Unpack run.tools[name]. Check the text with the contract, and pass the fields on as keywords.
    """
    run, seen = new_run(work), []

    def tool(*given: object, **fields: object) -> str:
        seen.append((given, fields))
        return "Done."

    with patch.dict(work.TOOLS, {"new_tool": (tool, work.Order, "A tool of the check's.")}):
        expect(work.execute(run, "new_tool", json.dumps(ORDER)), "Done.")
    require(len(seen) == 1, "one run of the tool", f"{len(seen)} runs", "Call the function once.")
    expect(seen[0], ((run,), ORDER), "Call function(run, **checked.model_dump()).")
    expect(run.calls, ["new_tool"], "Append the name to run.calls.")


def check_execute_bad_arguments(work: ModuleType) -> None:
    """Bad arguments run nothing, and the answer says what is wrong with them.

    Catch ValidationError, and return some text. Each of error.errors() has a "loc" and a "msg".
    """
    for text, culprit in [
        (json.dumps(ORDER | {"amount": 500}), "amount"),
        ('{"order_id": 1004}', "order_id"),
        ('{"order_id": "ord_10', "JSON"),
    ]:
        told = work.execute(new_run(work), "order_lookup", text)
        require(isinstance(told, str) and culprit in told, f"text that names {culprit}", repr(told))


def check_execute_refusals(work: ModuleType) -> None:
    """A refusal or an unknown tool is an observation too, and the attempt is logged.

    Catch ToolError and return str(error). For a name that is no tool's, list the tools.
    """
    run = new_run(work)
    told = work.execute(run, "order_lookup", '{"order_id": "ord_1010"}')
    expect(told, "Order ord_1010 was not found on this account.")
    told = work.execute(run, "teleport", "{}")
    require("order_lookup" in str(told), "text that lists the tools", repr(told))
    expect(run.calls, ["order_lookup", "teleport"], "Append to run.calls first, before any test.")


def check_answer(work: ModuleType) -> None:
    """The model is offered your tool.

    Paste the block of step 5, in place of your `if __name__` block.
    """
    require(callable(work.main), "a function `main`", work.main)
    [sent] = play(lambda: work.answer(new_run(work)), says("Hello."))
    expect([tool["function"]["name"] for tool in sent["tools"]], list(work.TOOLS))


def check_given_tools(work: ModuleType) -> None:
    """The other six tools are in place.

    Your first tool is done. Try it, as the lesson says, and then paste the block of step 6.
    """
    missing = [name for name in GIVEN if name not in work.TOOLS]
    require(not missing, "seven tools", f"TOOLS lacks {', '.join(missing)}")
    wrong = [SOCKS | {"items": items} for items in ([], "socks", [1])]
    _takes_only(work.Items, SOCKS, [*wrong, ORDER, SOCKS | {"amount": 500}])
    listed = work.execute(new_run(work), "list_orders", "{}")
    expect(re.findall(r"ord_\d+", listed), ["ord_1003", "ord_1004"], "List only their own orders.")


def check_given_policy(work: ModuleType) -> None:
    """`why_not` holds the refund policy.

    It is in given.py. Names match exactly, and day 30 is still in time.
    """
    today = date.fromisoformat(work.SHOP["today"])
    items = [{"name": "cap", "price_cents": 5}, {"name": "map", "final_sale": True}]
    for name, status, days, wanted in [
        ("cap", "delivered", 3, None),
        ("kite", "delivered", 3, "it is not in this order"),
        ("CAP", "delivered", 3, "it is not in this order"),
        ("cap", "shipped", -2, "the order is shipped, not delivered"),
        ("cap", "cancelled", None, "the order is cancelled, not delivered"),
        ("cap", "delivered", 30, None),
        ("cap", "delivered", 31, "it is past the 30-day refund window"),
        ("map", "delivered", 3, "it is a final sale item"),
    ]:
        day = None if days is None else str(today - timedelta(days))
        order = {"status": status, "delivery_date": day, "items": items}
        given = work.why_not(order, name)
        require(given == wanted, f"{wanted!r} for {name!r} in {order}, on {today}", repr(given))


def check_given_writes(work: ModuleType) -> None:
    """A write applies the policy itself, and code works out the amount.

    `issue_refund` and `cancel_order` have to refuse, whether or not the model checked first.
    """
    for customer, name, values, cents in [
        ("cust_002", "issue_refund", SOCKS, [1200]),
        ("cust_002", "issue_refund", SOCKS | {"amount": 500}, []),
        ("cust_001", "issue_refund", SOCKS, []),
        ("cust_003", "issue_refund", {"order_id": "ord_1006", "items": ["backpack"]}, []),
        ("cust_002", "issue_refund", ORDER | {"items": ["socks", "kite"]}, []),
        ("cust_002", "cancel_order", {"order_id": "ord_1003"}, [0]),
        ("cust_001", "cancel_order", {"order_id": "ord_1003"}, []),
        ("cust_001", "cancel_order", {"order_id": "ord_1001"}, []),
    ]:
        work.execute(run := new_run(work, customer), name, text := json.dumps(values))
        given = [action.cents for action in run.actions]
        wanted = f"an action of {cents[0]} cents" if cents else "no action"
        require(given == cents, f"{wanted} after {name} {text} for {customer}", run.actions)


def _takes_only(contract: Any, right: Json, wrong: list[Json]) -> None:
    expect(contract.model_validate_json(json.dumps(right)).model_dump(), right)
    for values in wrong:
        try:
            contract.model_validate_json(text := json.dumps(values))
        except ValidationError:
            continue
        require(False, f"{text} to be refused", "it was accepted")
    for schema in contract.model_json_schema()["properties"].values():
        require(schema.get("description"), "a description", schema, "Give the Field a description.")
