"""The model has its answer, and goes on calling tools."""

from support_extras.course.program import ProgramDemo

RUNG = "+ decision state"


def main(demo: ProgramDemo) -> None:
    demo.section("A question about a price")
    demo.command("--eval", "cases.json", "easy_10")

    demo.load("next_step")
    demo.section("What still fails")
    demo.command("--eval", "cases.json")
    demo.command("--eval", "everyday.json")
