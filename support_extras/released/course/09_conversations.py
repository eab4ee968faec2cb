from types import ModuleType

from agent.run import Outcome, Run
from support_extras.conversations.customer import GREETING
from support_extras.conversations.runner import EndState
from support_extras.course.checking import expect, require
from tools.ticket import Ticket

REFUND = EndState("refund_proposed", 2400, ("lamp",))
NO_CHANGE = EndState("resolved")
FACTS = [["$24"], ["approval", "review"]]
TOLD = ["A refund of $24.00 is waiting for approval."]


class Table:
    """A scripted customer and agent, who note what they are given."""

    def __init__(self, messages: list[str], outcomes: list[Outcome]) -> None:
        self.messages, self.outcomes = messages, outcomes
        self.heard: list[str] = []
        self.sent: list[str] = []

    def speak(self, heard: str) -> str | None:
        require(len(self.heard) <= len(self.messages), "the end", "the customer was asked again")
        require(len(self.heard) == len(self.sent), "turns in order", "the customer spoke twice")
        self.heard.append(heard)
        return [*self.messages, None][len(self.heard) - 1]

    def send(self, text: str) -> Run:
        require(isinstance(text, str), "a message for the agent", repr(text))
        require(len(self.sent) < len(self.heard), "turns in order", "the agent went out of turn")
        self.sent.append(text)
        return Run(
            reply=f"Reply {len(self.sent)}",
            outcome=self.outcomes[len(self.sent) - 1],
            ticket_id="t_1",
            ticket=Ticket(body=text),
            reason=None,
            trajectory=[],
            calls=[],
            proposals=[],
        )

    def play(self, work: ModuleType) -> list[str]:
        runs = work.converse(self.speak, self.send)
        are_runs = isinstance(runs, list | tuple) and all(isinstance(run, Run) for run in runs)
        require(are_runs, "a list of what `send` returned", repr(runs))
        return [run.reply for run in runs]


def check_turns(work: ModuleType) -> None:
    """Each message goes to the agent, until the customer leaves.

    Call speak, then send, and again. When speak returns None, return the list of runs.
    """
    table = Table(["Refund my lamp.", "Order 7."], ["resolved", "resolved"])
    expect(table.play(work), ["Reply 1", "Reply 2"])
    expect(table.sent, table.messages)


def check_what_the_customer_hears(work: ModuleType) -> None:
    """The customer hears the greeting, then each reply and nothing else.

    Start with GREETING. After that pass run.reply: the whole run would give away the tool calls.
    """
    table = Table(["Refund my lamp.", "Order 7."], ["resolved", "resolved"])
    table.play(work)
    expect(table.heard, [GREETING, "Reply 1", "Reply 2"])


def check_a_refund_does_not_end_it(work: ModuleType) -> None:
    """The conversation goes on after a refund is proposed.

    The customer may want something more. Only "escalated" and "error" end it early.
    """
    table = Table(["Refund my lamp.", "And the bulb."], ["refund_proposed", "refund_proposed"])
    expect(table.play(work), ["Reply 1", "Reply 2"])


def check_a_hand_over_ends_it(work: ModuleType) -> None:
    """It ends once a person has the ticket, and that last run is kept.

    Append the run first. Then stop if its outcome is "escalated" or "error".
    """
    endings: list[Outcome] = ["escalated", "error"]
    for ending in endings:
        table = Table(["Hello.", "A person, please.", "Hello?"], ["resolved", ending, "resolved"])
        expect(table.play(work), ["Reply 1", "Reply 2"])


def check_the_ledger(work: ModuleType) -> None:
    """The right words earn 1 only with the right ledger.

    Compare the whole of `actual` with `expected`: the outcome, the amount and the items.
    """
    expect(work.reward(REFUND, EndState("refund_proposed", 2400, ("lamp",)), FACTS, TOLD), 1)
    for wrong in NO_CHANGE, REFUND._replace(amount_cents=2500), REFUND._replace(items=("bulb",)):
        expect(work.reward(REFUND, wrong, FACTS, TOLD), 0)


def check_every_fact(work: ModuleType) -> None:
    """The right ledger earns nothing unless every fact was told.

    There is no partial credit. An agent that does nothing leaves many ledgers just right.
    """
    expect(work.reward(NO_CHANGE, NO_CHANGE, [["March 27"]], [""]), 0)
    expect(work.reward(REFUND, REFUND, FACTS, ["It comes to $24."]), 0)
    expect(work.reward(REFUND, REFUND, FACTS, ["It needs approval."]), 0)


def check_any_wording_in_any_reply(work: ModuleType) -> None:
    """A fact counts in any of its wordings, and in any reply.

    All the facts, any wording, any reply. The last reply is often just "You are welcome."
    """
    expect(work.reward(REFUND, REFUND, FACTS, ["It is $24.", "We will review it.", "Bye."]), 1)


def check_whole_words(work: ModuleType) -> None:
    """$240 is not $24, and letter case does not matter.

    Python's `in` gets both wrong. Use says(reply, wording).
    """
    expect(work.reward(REFUND, REFUND, FACTS, ["$240 is waiting for approval."]), 0)
    expect(work.reward(REFUND, REFUND, FACTS, ["Approval of $24 is pending."]), 1)
