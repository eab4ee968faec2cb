from _small import cases, search_tool
from pydantic import Field

from agent.domain import Domain
from tools.contracts import Arguments, Tool, ToolError
from tools.hand_over import ESCALATE_TO_HUMAN
from tools.proposal import Action

PERMITS = (
    "Permit P-5521: Honda, zone C, expires on September 30. "
    "Permit P-7040: Volvo, zone F, expires on November 12."
)
FINES = "Fine F-218: $65.00, for parking on Mill Road, to be paid by August 8."
PAGES = [
    "A resident's permit costs $120 a year.",
    "Visitor passes cost $4 a day, and a household can have 10 at a time.",
    "Parking is free on Sundays and public holidays.",
    "A towed car is kept at the Quarry Lane depot.",
]


class Permit(Arguments):
    permit_id: str = Field(description="The permit's number.")


class Passes(Arguments):
    count: int = Field(ge=1, description="How many passes.")


class Cancellation(Action):
    permit_id: str


class PassOrder(Action):
    count: int


def cancel(permit):
    if permit.permit_id not in ("P-5521", "P-7040"):
        raise ToolError("That permit is not on this account.")
    return Cancellation(permit_id=permit.permit_id)


def order(passes):
    if passes.count > 10:
        raise ToolError("A household can have 10 passes at most.")
    return PassOrder(count=passes.count)


TOOLS = [
    Tool("list_permits", "This resident's permits.", Arguments, str, lambda _: PERMITS),
    Tool("list_fines", "This resident's unpaid fines.", Arguments, str, lambda _: FINES),
    Tool("get_credit", "The credit on this account.", Arguments, str, lambda _: "Credit: $14.50."),
    search_tool("search_faq", PAGES),
    Tool("cancel_permit", "Cancel a permit.", Permit, Cancellation, cancel, True),
    Tool("order_passes", "Order visitor passes.", Passes, PassOrder, order, True),
    ESCALATE_TO_HUMAN,
]

domain = Domain(
    "parking",
    "You answer residents for a town's parking office. Say only what the tools tell you.",
    lambda ticket, ledger: TOOLS,
    [Cancellation, PassOrder],
    cases=cases(
        answered=[
            ("When does the permit for my Volvo expire?", "list_permits", "November 12"),
            ("which zone is my honda in", "list_permits", "zone C"),
            ("Do I have any fines?", "list_fines", "$65"),
            ("What is the deadline for paying my fine?", "list_fines", "August 8"),
            ("How much credit is on my account?", "get_credit", "$14.50"),
            ("How much is a permit for a year?", "search_faq", "$120"),
            ("Do I have to pay on Sundays?", "search_faq", "free"),
            ("Where do towed cars go?", "search_faq", "Quarry Lane"),
            ("What do visitor passes cost?", "search_faq", "$4"),
            ("Send me 25 visitor passes.", "order_passes", "10"),
        ],
        proposed=[
            ("Cancel permit P-7040.", "cancel_permit", "cancellation", {"permit_id": "P-7040"}),
            (
                "Sold the Honda, end its permit",
                "cancel_permit",
                "cancellation",
                {"permit_id": "P-5521"},
            ),
            ("I would like 4 visitor passes.", "order_passes", "pass_order", {"count": 4}),
            ("two guest passes please", "order_passes", "pass_order", {"count": 2}),
        ],
        handed_over=[
            "Can I talk to somebody in the office?",
            "I want to appeal against my fine.",
            "Are there chargers for electric vans?",
        ],
        small_talk=["Hi!", "Good evening.", "Thank you, that is all."],
    ),
)
