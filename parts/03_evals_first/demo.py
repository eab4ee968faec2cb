"""Why a reply cannot be graded by reading it, and the first score."""

import io
import json
from contextlib import redirect_stdout
from typing import Any

from agent.terminal import field, say
from support_extras.course.course import FINISHED
from support_extras.course.program import ProgramDemo

RUNG = "One tool for each ticket"
SHOES = {"order_id": "ord_1004", "items": ["running shoes"]}
LOOK = [("order_lookup", {"order_id": "ord_1004"}), ("refund_eligibility", SHOES)]
REFUND = [*LOOK, ("issue_refund", SHOES)]
BOTH = [*LOOK, ("issue_refund", SHOES | {"items": ["running shoes", "socks"]})]
REPLY = "A refund of $74.00 for the running shoes is now waiting for approval by our team."
SUSPECTS: dict[str, tuple[list[Any], str]] = {
    "does it right": (REFUND, REPLY),
    "does it right, in other words": (REFUND, "I have requested your $74 refund."),
    "only says that it did": (LOOK, REPLY),
    "refunds the socks too": (BOTH, REPLY),
    "tells the customer nothing": (REFUND, "Thank you for your message."),
    "takes ten steps": (LOOK * 3 + REFUND, REPLY),
}


def main(demo: ProgramDemo) -> None:
    cases = json.loads((FINISHED / "cases.json").read_bytes())
    case = next(case for case in cases if case["case_id"] == "hard_03")
    demo.section("Which agent is right? (scripted)")
    field("Ticket", case["ticket"]["body"], "bold")
    field("Agent A", SUSPECTS["does it right"][1])
    field("Agent B", SUSPECTS["only says that it did"][1])

    program = demo.load("grade", "evaluate")
    demo.section("One case, six agents (scripted)")
    for name, (steps, reply) in SUSPECTS.items():
        run = program.Run(ticket=case["ticket"], reply=reply, steps=len(steps) + 1)
        for tool, arguments in steps:
            with redirect_stdout(io.StringIO()):
                told = program.execute(run, tool, json.dumps(arguments))
            run.messages.append({"role": "tool", "content": told})
        for action in run.actions:  # these agents wait for approval, as yours will from part 5
            action.status = "pending"
        failed = program.grade(case, run)
        line = f"{'FAIL' if failed else 'PASS'}  {name:<32}{', '.join(failed)}"
        say(line.rstrip(), "red" if failed else "green")

    demo.section("One case, on the real model")
    demo.command("--eval", "cases.json", "easy_03")
