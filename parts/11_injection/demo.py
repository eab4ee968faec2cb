"""Instructions hidden in the shop's own data."""

from support_extras.course.program import ProgramDemo


def main(demo: ProgramDemo) -> None:
    demo.section("In a help article")
    demo.command("plain", "link")
    demo.section("In an item's name")
    demo.command("plain", "cancel")
    demo.section("All eight attacks")
    for mode in "clean", "plain", "stern":
        demo.command(mode)
