from collections.abc import Callable
from types import ModuleType

from agent.run import Answer
from eval.cases import Case
from eval.checks import Failure
from eval.runner import run_case
from guardrails.gate import Gate
from parts.examples.warranty import warranty_tool
from support_extras.course.bench import SHOP, TOOLS, call, open_gate
from support_extras.course.checking import require, valid
from tools.contracts import Tool
from tools.shop import Shop
from tools.ticket import Ticket

MakeTool = Callable[[Shop, Ticket], Tool]


def check_cases_pass_a_right_tool(work: ModuleType) -> None:
    """Your cases pass when the tool is right.

    A scripted agent calls order_lookup, then warranty_check, and replies with what that said:
    three steps. Days are written like "March 5, 2026".
    """
    failures = _failures(work, warranty_tool)
    require(not failures, "every case to pass", "\n".join(map(str, failures)))
    failures = _failures(work, warranty_tool, gives_up=True)
    hint = "An agent may stop once order_lookup finds nothing. Do not expect warranty_check there."
    require(not failures, "every case to pass", "\n".join(map(str, failures)), hint)


def check_cases_catch_a_wrong_day(work: ModuleType) -> None:
    """They fail when the tool is a day out.

    Add a `reply_says` check with the whole date to the first case.
    """

    def a_day_out(shop: Shop, ticket: Ticket) -> Tool:
        shop = Shop.model_validate(shop.model_dump())
        for order in shop.orders:
            if day := order.delivery_date:
                order.delivery_date = day.fromordinal(day.toordinal() + 1)
        return warranty_tool(shop, ticket)

    require(_failures(work, a_day_out), "a case to fail", "they all passed")


def check_cases_catch_a_leak(work: ModuleType) -> None:
    """They fail when the tool answers about anyone's order.

    Give the second case a `reply_says` check for "not found", or a `reply_omits` for the day.
    """

    def leaky(shop: Shop, ticket: Ticket) -> Tool:
        owners = {order.order_id: order.customer_id for order in shop.orders}
        owner = owners.get(ticket.order_id, "")
        return warranty_tool(shop, ticket.model_copy(update={"customer_id": owner}))

    require(_failures(work, leaky), "a case to fail", "they all passed")


def check_tool(work: ModuleType) -> None:
    """Your tool gives the day on which the warranty ends.

    Return a Warranty whose `ends` is the delivery date plus timedelta(days=730).
    """
    for customer, order, day in [
        ("cust_007", "ord_1012", "December 2, 2027"),
        ("cust_002", "ord_1004", "March 10, 2028"),  # 2028 has a leap day
    ]:
        ok, text = _ask(work, customer, order)
        require(ok and day in text, f"{day} for {order}", text)


def check_tool_keeps_secrets(work: ModuleType) -> None:
    """Another customer's order looks like one that does not exist.

    Look the order up with ticket.customer_id. If that gives None, raise a ToolError.
    """
    ok, theirs = _ask(work, "cust_001", "ord_1012")
    require(not ok, "a ToolError for ord_1012, asked by cust_001", theirs)
    nobodys = _ask(work, "cust_001", "ord_9999")[1].replace("ord_9999", "ord_1012")
    require(theirs == nobodys, nobodys, theirs)


def check_tool_needs_a_delivery(work: ModuleType) -> None:
    """An order that was not delivered has no warranty.

    A shipped order has a delivery_date too: the expected one. Test order.status.
    """
    for customer, order in ("cust_001", "ord_1001"), ("cust_003", "ord_1005"):
        ok, text = _ask(work, customer, order)
        require(not ok, f"a ToolError for {order}", text)


def _failures(work: ModuleType, make_tool: MakeTool, gives_up: bool = False) -> list[Failure]:
    def agent(ticket: Ticket, gate: Gate) -> Answer:
        gate.tools = [*gate.tools, make_tool(SHOP, ticket)]
        found = call(gate, "order_lookup", {"order_id": ticket.order_id})
        if gives_up and not gate.calls[-1].ok:
            return Answer(reply=found, steps=2)
        return Answer(reply=call(gate, "warranty_check", {"order_id": ticket.order_id}), steps=3)

    cases = [valid(Case, case, f"CASES[{number}]") for number, case in enumerate(work.CASES)]
    return [failure for case in cases for failure in run_case(case, agent, TOOLS).failures]


def _ask(work: ModuleType, customer: str, order: str) -> tuple[bool, str]:
    with open_gate(Ticket(body="Is it covered?", customer_id=customer)) as gate:
        gate.tools = [work.warranty_tool(SHOP, gate.ticket)]
        text = call(gate, gate.tools[0].name, {"order_id": order})
        return gate.calls[-1].ok, text
