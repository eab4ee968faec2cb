"""A model with no tools is asked about an order."""

import json

from agent.terminal import field
from support_extras.course.program import ProgramDemo

QUESTION = "Has my order ord_1005 shipped?"


def main(demo: ProgramDemo) -> None:
    demo.load("ask")
    demo.section("A model with no facts")
    demo.command(QUESTION)

    demo.section("What went over the wire")
    for request, reply in demo.replay.log[-1:]:
        for message in request["messages"]:
            field("Sent", json.dumps(message))
        field("Received", json.dumps(reply["choices"][0]["message"]))
        usage = reply["usage"] or {}
        field(
            "Tokens", f"{usage.get('prompt_tokens')} read, {usage.get('completion_tokens')} written"
        )

    demo.section("The same model, given the fact")
    demo.command(f"Our records say that ord_1005 was cancelled. {QUESTION}")
