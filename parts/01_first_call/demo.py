"""A model with no tools is asked about an order."""

import json
from typing import Any

from agent.loop import Message
from agent.model import text_of
from agent.terminal import field, say
from parts.demos import Demo
from tools.shop import load_shop

SYSTEM = "You answer customers of an online shop. Reply in one or two sentences."
QUESTION = "What is the status of my order ord_1005, and on what date will it arrive?"


def main(demo: Demo) -> None:
    demo.use(1)
    model = demo.model()
    order = load_shop().order("cust_003", "ord_1005")
    assert order is not None
    record = f"Order {order.order_id} is {order.status}."

    def ask(messages: list[Message], tools: list[Any]) -> Any:
        return model(messages=messages)  # OpenAI refuses an empty list of tools

    def step(*messages: Message) -> Message:
        return demo.attempt(lambda pieces: dict(pieces.step(ask, list(messages), [])))

    system, question = {"role": "system", "content": SYSTEM}, {"role": "user", "content": QUESTION}
    demo.section("A model with no facts")
    answer = step(system, question)
    field("Customer", QUESTION)
    field("Model", text_of(answer), "bold")
    field("The truth", record, "green")

    demo.section("What went over the wire")
    say("Sent:")
    for message in system, question:
        say(f"  {json.dumps(message)}")
    say(f"Received:\n  {json.dumps(answer)}")

    demo.section("The same model, given the fact")
    informed = f"{SYSTEM} Our records say: {record}"
    field("System", informed)
    field("Customer", QUESTION)
    field("Model", text_of(step(system | {"content": informed}, question)), "bold")
