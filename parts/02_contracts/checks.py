import json
from datetime import date, timedelta
from types import ModuleType
from unittest.mock import patch

from pydantic import ValidationError

from support_extras.course.checking import expect, require
from support_extras.course.scripted import says
from support_extras.course.stage import check_imports, new_run, play  # noqa: F401

SOCKS = {"order_id": "ord_1004", "items": ["socks"]}


def check_contract(work: ModuleType) -> None:
    """`Items` takes an order and a list of at least one name, and nothing else.

    Inherit from Order. `items` is a list[str], and Field(min_length=1) refuses an empty one.
    """
    expect(sorted(work.Items.model_fields), ["items", "order_id"])
    expect(work.Items.model_validate_json(json.dumps(SOCKS)).model_dump(), SOCKS)
    wrong = [SOCKS | {"items": items} for items in ([], "socks", [1])]
    for values in [*wrong, {"order_id": "ord_1004"}, SOCKS | {"amount": 500}]:
        try:
            work.Items.model_validate_json(text := json.dumps(values))
        except ValidationError:
            continue
        require(False, f"{text} to be refused", "it was accepted")
    schema = work.Items.model_json_schema()["properties"]["items"]
    require(schema.get("description"), "a description", schema, "Add description= to the Field.")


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


def check_tools_policy(work: ModuleType) -> None:
    """`why_not` holds the refund policy, in the lesson's words.

    Test the four rules in the lesson's order. Names match exactly, and day 30 is still in time.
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


def check_execute_runs(work: ModuleType) -> None:
    """`execute` runs the named tool once, and returns what it says.

    Unpack TOOLS[name]. Check the text with the contract, and pass the fields on as keywords.
    """
    run, seen = new_run(work), []

    def tool(*given: object, **fields: object) -> str:
        seen.append((given, fields))
        return "Done."

    with patch.dict(work.TOOLS, {"new_tool": (tool, work.Items, "A tool of the check's.")}):
        expect(work.execute(run, "new_tool", json.dumps(SOCKS)), "Done.")
    require(len(seen) == 1, "one run of the tool", f"{len(seen)} runs", "Call the function once.")
    expect(seen[0], ((run,), SOCKS), "Call function(run, **checked.model_dump()).")
    expect(run.calls, ["new_tool"], "Append the name to run.calls.")


def check_execute_bad_arguments(work: ModuleType) -> None:
    """Bad arguments run nothing, and the answer says what is wrong with them.

    Catch ValidationError, and return some text. Each of error.errors() has a "loc" and a "msg".
    """
    for text, culprit in [
        (json.dumps(SOCKS | {"amount": 500}), "amount"),
        ('{"order_id": "ord_1004", "items": "socks"}', "items"),
        ('{"order_id": "ord_10', "JSON"),
    ]:
        told = work.execute(run := new_run(work), "issue_refund", text)
        expect(run.actions, [], "Check the arguments before you run the tool.")
        require(isinstance(told, str) and culprit in told, f"text that names {culprit}", repr(told))


def check_execute_refusals(work: ModuleType) -> None:
    """A refusal or an unknown tool is an observation too, and the attempt is logged.

    Catch ToolError and return str(error). For a name that is not in TOOLS, list those that are.
    """
    run = new_run(work)
    told = work.execute(run, "order_lookup", '{"order_id": "ord_1010"}')
    expect(told, "Order ord_1010 was not found on this account.")
    told = work.execute(run, "teleport", "{}")
    require("order_lookup" in str(told), "text that lists the tools", repr(told))
    expect(run.calls, ["order_lookup", "teleport"], "Append to run.calls first, before any test.")


def check_given(work: ModuleType) -> None:
    """The given blocks are in place, so a ticket reaches a tool.

    Paste every block that the lesson marks as given.
    """
    run = new_run(work)
    work.execute(run, "issue_refund", json.dumps(SOCKS))
    expect([action.cents for action in run.actions], [1200])
    require(callable(work.main), "a function `main`", work.main)
    [sent] = play(lambda: work.answer(new_run(work)), says("Hello."))
    expect([tool["function"]["name"] for tool in sent["tools"]], list(work.TOOLS))
