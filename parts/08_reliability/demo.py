"""The same agent four times over, and whether part 7's gain is more than luck."""

from support_extras.course.program import ProgramDemo

# Every fifth of the 18 cases that get past the guard.
SAMPLE = "easy_01", "easy_06", "easy_11", "hard_04"


def main(demo: ProgramDemo) -> None:
    demo.section("Four cases, four times")
    demo.command("trials", "4", *SAMPLE)
    demo.section("Without decision state, and with it")
    demo.command("compare")
