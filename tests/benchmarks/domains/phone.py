from typing import Literal

from _small import cases, search_tool
from pydantic import Field

from agent.domain import Domain
from tools.contracts import Arguments, Tool
from tools.hand_over import ESCALATE_TO_HUMAN
from tools.proposal import Action

PLAN = '{"plan": "basic", "monthly_price": "$18", "data_left_gb": 2.5}'
BILLS = "Bill B-88: $18.00, paid on May 1. Bill B-93: $26.75, due on June 1."
PAGES = [
    "Roaming abroad costs $5 a day.",
    "Plans and prices: basic is $18 a month, plus is $27, and unlimited is $40.",
    "To reach voicemail, dial 121.",
]


class Choice(Arguments):
    plan: Literal["basic", "plus", "unlimited"]


class Amount(Arguments):
    gigabytes: int = Field(ge=1, le=20, description="How much to add.")


class PlanChange(Action):
    plan: str


class TopUp(Action):
    gigabytes: int


class Block(Action):
    pass


TOOLS = [
    Tool("get_account", "The customer's plan and data.", Arguments, str, lambda _: PLAN),
    Tool("list_bills", "The customer's latest bills.", Arguments, str, lambda _: BILLS),
    search_tool("help_search", PAGES),
    Tool("change_plan", "Switch plan.", Choice, PlanChange, lambda a: PlanChange(**dict(a)), True),
    Tool("add_data", "Buy extra data.", Amount, TopUp, lambda a: TopUp(**dict(a)), True),
    Tool("block_sim", "Block a lost SIM card.", Arguments, Block, lambda _: Block(), True),
    ESCALATE_TO_HUMAN,
]

domain = Domain(
    "phone",
    "You are the support agent of a mobile network. Use the tools, and never guess.",
    lambda ticket, ledger: TOOLS,
    [PlanChange, TopUp, Block],
    cases=cases(
        answered=[
            ("how much data have i got left", "get_account", "2.5"),
            ("When is my next bill due?", "list_bills", "June 1"),
            ("What would unlimited cost me if I switched?", "help_search", "$40"),
            ("Do you charge for roaming?", "help_search", "$5"),
        ],
        proposed=[
            ("Put me on the plus plan.", "change_plan", "plan_change", {"plan": "plus"}),
            ("need 3 more gigs", "add_data", "top_up", {"gigabytes": 3}),
            ("I left my phone on a bus! Stop anyone using it.", "block_sim", "block", {}),
        ],
        handed_over=["I want to speak with a supervisor.", "Do you sell tablets?"],
        small_talk=["Hello there"],
    ),
)
