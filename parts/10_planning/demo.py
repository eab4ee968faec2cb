"""Tickets that ask for several things, answered by the loop and with a plan."""

from support_extras.course.program import ProgramDemo


def main(demo: ProgramDemo) -> None:
    demo.section("The loop stops halfway")
    demo.command("loop", "ask_refund")
    demo.section("The same ticket, with a plan")
    demo.command("plan", "ask_refund")
    demo.section("All six tickets")
    demo.command("loop")
    demo.command("plan")
