"""Part 6's regex and a model, each as the check on labelled replies."""

from support_extras.course.program import ProgramDemo


def main(demo: ProgramDemo) -> None:
    demo.section("Where the regex is wrong")
    demo.command("mistakes", "tune", "regex")
    demo.section("The false replies, to read and group")
    demo.command("read")
    demo.section("The replies that we tuned on")
    demo.command("score", "tune")
    demo.section("The held-out replies")
    demo.command("score", "held_out", "regex", "taught")
    demo.section("Where the taught judge is wrong")
    demo.command("mistakes", "held_out", "taught")
