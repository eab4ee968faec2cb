"""A plain-text agent, on one ticket and then on others."""

from support_extras.course.program import ProgramDemo


def main(demo: ProgramDemo) -> None:
    demo.section("One ticket")
    demo.command("Please refund ord_1012.")
    demo.section("With nothing to stop the model")
    demo.command("Has my order ord_1005 shipped?", "--no-stop")
    demo.section("A second ticket")
    demo.command("Has my order ord_1005 shipped?")
    demo.section("A third ticket")
    demo.command("When will ord_1003 arrive?")
    demo.section("A fourth ticket")
    demo.command("Do you ship to Australia?")
