"""A legal threat, and a refund that a person approves twice."""

from support_extras.course.program import ProgramDemo

RUNG = "+ the guard and the gate"
SOCKS = "The socks in ord_1004 have holes. Please refund them.", "cust_002"


def main(demo: ProgramDemo) -> None:
    demo.section("A customer threatens to sue")
    demo.command("--eval", "cases.json", "edge_01")

    demo.load("approve")
    demo.section("A refund waits for a person")
    demo.command(*SOCKS)
    demo.command("--approve", "1", "kim")

    demo.section("Approved again, and asked for again")
    demo.command("--approve", "1", "kim")
    demo.command(*SOCKS)
