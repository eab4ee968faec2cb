"""A false reply, which is scripted, and two failing traces of the real model."""

from support_extras.course.program import ProgramDemo
from support_extras.course.scripted import calls, says
from support_extras.course.server import serving

RUNG = "+ the claim check"
SOCKS = {"order_id": "ord_1004", "items": ["socks"]}
PHANTOM = [
    calls(("c1", "refund_eligibility", SOCKS)),
    says("Good news: I have refunded $12.00 for the socks."),
    calls(("c2", "issue_refund", SOCKS)),
    says("A refund of $12.00 for the socks is now waiting for approval by our team."),
]


def main(demo: ProgramDemo) -> None:
    demo.section("A phantom refund (the model is scripted)")
    script = iter(PHANTOM)
    with serving(lambda request: {"choices": [{"message": next(script, PHANTOM[-1])}]}):
        demo.command("The socks in ord_1004 have holes. Please refund them.", "cust_002")

    demo.section("A failing trace")
    demo.command("--eval", "everyday.json", "refund_where")
    demo.section("Another failing trace")
    demo.command("--eval", "cases.json", "hard_04")
    demo.load("check_reply")
