"""Questions about stock, without and with the warehouse's server, which really runs."""

from pathlib import Path

from agent.terminal import field
from support_extras.course.program import ProgramDemo

QUESTION = "Do you have any tents in stock?", "cust_002"
RESERVE = "Is the camping stove in stock? If so, please reserve one for me.", "cust_002"


def main(demo: ProgramDemo) -> None:
    demo.section("Without the warehouse")
    demo.command("--without", *QUESTION)
    demo.section("What the server offers")
    demo.command("--tools")

    demo.section("A tool that reads")
    demo.command(*QUESTION)
    demo.command("--score")

    demo.section("Four of the old cases")
    demo.command("--eval", "cases.json", "easy_01", "easy_03", "easy_05", "easy_09")

    demo.section("A tool that writes")
    demo.command("Please hold a backpack for me.", "cust_002")
    approval, file = ("--approve", "1", "kim"), Path("reserved.txt")
    for words in RESERVE, approval, approval:
        demo.command(*words)
        field("reserved.txt", file.read_text("utf-8").strip() if file.exists() else "(no file)")
        if not any(Path().glob("*ledger.json")):  # a live model may have asked for nothing
            break
