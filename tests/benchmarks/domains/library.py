from _small import cases, search_tool
from pydantic import Field

from agent.domain import Domain
from tools.contracts import Arguments, Tool, ToolError
from tools.hand_over import ESCALATE_TO_HUMAN
from tools.proposal import Action

LOANS = "Loan L-301: Middlemarch, due April 2. Loan L-417: Dune, due April 19."
PAGES = [
    "Opening hours: we open from 9am to 7pm, and close on Sundays.",
    "Borrowing limit: a member can borrow 12 books at a time.",
    "Printing costs $0.15 a page.",
]


class Loan(Arguments):
    loan_id: str = Field(description="As my_loans lists it.")


class Renewal(Action):
    loan_id: str


class Closure(Action):
    pass


def renew(loan):
    if loan.loan_id not in ("L-301", "L-417"):
        raise ToolError("There is no such loan.")
    return Renewal(loan_id=loan.loan_id)


TOOLS = [
    Tool("my_loans", "List the books that this member has.", Arguments, str, lambda _: LOANS),
    Tool("my_fines", "What this member owes.", Arguments, str, lambda _: "Fines owed: $3.40."),
    search_tool("search_pages", PAGES),
    Tool("renew_loan", "Renew a loan.", Loan, Renewal, renew, True),
    Tool("close_account", "End the membership.", Arguments, Closure, lambda _: Closure(), True),
    ESCALATE_TO_HUMAN,
]

domain = Domain(
    "library",
    "You answer the members of a public library. Be brief.",
    lambda ticket, ledger: TOOLS,
    [Renewal, Closure],
    cases=cases(
        answered=[
            ("When is Dune due back?", "my_loans", "April 19"),
            ("do i owe anything", "my_fines", "$3.40"),
            ("What are your opening hours?", "search_pages", "9am", "9 am"),
            ("How many books am I allowed to borrow?", "search_pages", "12"),
        ],
        proposed=[
            ("Can I keep Dune a bit longer please", "renew_loan", "renewal", {"loan_id": "L-417"}),
            ("I am moving away, close my account.", "close_account", "closure", {}),
        ],
        handed_over=["Is there a chess club?", "Please change my surname on the card."],
        small_talk=["Good afternoon", "Thanks a lot!"],
    ),
)
