"""A customer who needs two messages, to an agent that forgets and to one that remembers."""

from support_extras.course.program import ProgramDemo

TYPED = "cust_002", "When is ord_1003 due?", "And how much was the mat?"


def main(demo: ProgramDemo) -> None:
    demo.section("Each message as a new ticket")
    demo.command("forget", *TYPED)
    demo.section("One conversation")
    demo.command("remember", *TYPED)
    demo.section("A simulated customer")
    demo.command("remember", "typo")
    demo.section("All the conversations")
    demo.command("forget")
    demo.command("remember")
    demo.section("The customer slips")
    demo.command("remember", "keeps_it")
