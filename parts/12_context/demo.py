"""One conversation: in a window too small for it, in a large one, and trimmed in two ways."""

from support_extras.course.program import ProgramDemo


def main(demo: ProgramDemo) -> None:
    demo.section("A small window")
    demo.command("2048")
    demo.section("A window that holds it all")
    demo.command("8192")
    demo.section("When it is full, keep three turns")
    demo.command("2048", "3")
    demo.section("When it is full, keep one turn")
    demo.command("2048", "1")
