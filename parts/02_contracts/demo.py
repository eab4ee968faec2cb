"""Three bad calls, to a tool that trusts its caller and to one with a contract."""

import json
from unittest.mock import patch

from agent.terminal import field, say
from support_extras.course.program import ProgramDemo

QUESTION = "Has my order ord_1005 shipped?"
BAD = [
    '{"order_id": "ord_1004", "items": ["socks"], "amount": 500}',
    '{"order_id": "ord_1004", "items": "socks"}',
    '{"order_id": "ord_1004", "items": ["so',
]
WELL_FORMED = [
    '{"order_id": "ord_1004", "items": ["sneakers"]}',
    '{"order_id": "ord_1010", "items": ["GPS watch"]}',
    '{"order_id": "ord_1004", "items": ["socks"]}',
]


def trusting_refund(text: str) -> str:
    arguments = json.loads(text)
    return f"Refunded ${arguments.get('amount', 12)} for: {', '.join(arguments['items'])}."


def main(demo: ProgramDemo) -> None:
    demo.section("A tool that trusts its caller (the calls are scripted)")
    for text in BAD:
        field("Action", f"issue_refund {text}", "cyan")
        try:
            field("Observation", trusting_refund(text))
        except ValueError as error:
            field("Crash", type(error).__name__, "red")

    program = demo.load("execute", "answer", "main")
    demo.section("The question of part 1, with one tool")
    with patch.object(program, "TOOLS", {"order_lookup": program.TOOLS["order_lookup"]}):
        for customer in "cust_003", "cust_002":
            say(f'$ python agent.py "{QUESTION}" {customer}', "cyan")
            program.main([QUESTION, customer])

    demo.section("What the model is told about a tool")
    [schema] = [s for s in program.SCHEMAS if s["function"]["name"] == "order_lookup"]
    field("Schema", json.dumps(schema))

    demo.load("issue_refund")
    for title, texts in ("The same calls, checked", BAD), ("Well formed", WELL_FORMED):
        demo.section(f"{title} (scripted)")
        for text in texts:
            field("Action", f"issue_refund {text}", "cyan")
            run = program.Run(ticket={"body": "", "customer_id": "cust_002"})
            field("Observation", program.execute(run, "issue_refund", text))

    demo.section("With seven tools to choose from")
    demo.command(QUESTION, "cust_003")
    demo.command("Do gift cards expire?")
