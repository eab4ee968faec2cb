"""A refund takes several steps."""

import json

from agent.terminal import field, say
from support_extras.course.program import ProgramDemo
from support_extras.course.server.replay import with_help
from support_extras.engine import transcript

RUNG = "+ the loop"


def main(demo: ProgramDemo) -> None:
    demo.section("A refund")
    demo.command("The socks in ord_1004 have holes. Please refund them.", "cust_002")

    demo.load("loop")
    demo.section("A question")
    demo.command("Has my order ord_1005 shipped?", "cust_003")
    for request, reply in demo.replay.log[-1:]:
        demo.section("The messages on the wire")
        for number, message in enumerate([*request["messages"], reply["choices"][0]["message"]], 1):
            shown = message | {"content": "[the prompt]"} if number == 1 else message
            field(f"{number} {message['role']}", json.dumps(shown))
        demo.section("The same messages, as the embedded model reads them")
        say(transcript.render(with_help(request)).rpartition("###\n")[2].rstrip())

    demo.section("The cases")
    demo.command("--eval", "cases.json")
