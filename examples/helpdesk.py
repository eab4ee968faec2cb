"""An IT help desk: staff ask what they have access to, for more, or for a new MFA device.

The wiki needs nobody's approval. Any other grant waits for a person, who may shorten it with
`approve ID --set days=7`. The records are in the SQLite file that HELPDESK_DB names, which is
made on first use.
"""

import os
import re
import sqlite3
from contextlib import closing
from pathlib import Path
from typing import Any

from pydantic import Field

from agent.domain import Domain
from guardrails.escalation import check_text
from tools.contracts import Arguments, Tool, ToolError
from tools.hand_over import ESCALATE_TO_HUMAN
from tools.ledger import Ledger
from tools.proposal import Action
from tools.ticket import Ticket

GROUPS = ("finance", "design", "wiki")
MAX_DAYS = 90
TABLES = """
CREATE TABLE IF NOT EXISTS staff AS SELECT 'u_1' AS user UNION SELECT 'u_2';
CREATE TABLE IF NOT EXISTS grants (key TEXT PRIMARY KEY, user TEXT, team TEXT, until TEXT);
CREATE TABLE IF NOT EXISTS resets (key TEXT PRIMARY KEY, user TEXT);
INSERT OR IGNORE INTO grants VALUES ('first', 'u_1', 'wiki', '9999-12-31');
"""


def sql(statement: str, *values: object) -> list[Any]:
    with closing(sqlite3.connect(os.environ.get("HELPDESK_DB", "helpdesk.sqlite"))) as db, db:
        db.executescript(TABLES)
        return db.execute(statement, values).fetchall()


def on_staff(user: str) -> bool:
    return bool(sql("SELECT 1 FROM staff WHERE user = ?", user))


class ResetMfa(Action):
    user: str

    def perform(self, idempotency_key: str) -> str:
        sql("INSERT OR IGNORE INTO resets VALUES (?, ?)", idempotency_key, self.user)
        return f"MFA reset for {self.user}"

    def in_words(self) -> str:
        return "a reset of your sign-in app"


class Grant(Action):
    user: str
    group: str
    days: int = Field(ge=1, le=MAX_DAYS)  # an approver's values are held to this too

    def approved_by_policy(self) -> bool:
        return self.group == "wiki"

    def unique_by(self) -> list[tuple[str, ...]]:
        return [(self.user, self.group)]

    def check(self) -> str | None:
        if self.group not in GROUPS:
            return f"there is no group {self.group}"
        return None if on_staff(self.user) else f"{self.user} has left"

    def perform(self, idempotency_key: str) -> str:
        row = idempotency_key, self.user, self.group, f"+{self.days} days"
        sql("INSERT OR IGNORE INTO grants VALUES (?, ?, ?, date('now', ?))", *row)
        return f"{self.user} is in {self.group}"

    def in_words(self) -> str:
        return f"access to {self.group} for {self.days} day{'s' if self.days > 1 else ''}"

    def tell_customer(self, fate: str, receipt: str) -> str:
        if fate in ("approved", "done"):  # `days` is now what was granted, whatever was asked for
            return f"You now have {self.in_words()}."
        return super().tell_customer(fate, receipt)


class Request(Arguments):
    group: str = Field(description=f"One of: {', '.join(GROUPS)}.")
    days: int = Field(ge=1, description="For how long; 30 if they do not say.")


def tools(ticket: Ticket, ledger: Ledger) -> list[Tool]:
    user = ticket.customer_id  # from the ticket, so the model cannot act for anyone else

    # The model may quote any result or ToolError, so each is written for the customer to read.
    def my_access(_: Arguments) -> str:
        rows = sql("SELECT team FROM grants WHERE user = ? AND until >= date('now')", user)
        facts = [f"You are in the {group} group." for (group,) in sorted(set(rows))]
        return " ".join(facts) or "You are in no group yet."

    def grant(request: Request) -> Grant:
        if request.group.lower() not in GROUPS:
            raise ToolError(f"We can only give access to these groups: {', '.join(GROUPS)}.")
        if request.days > MAX_DAYS:
            raise ToolError(f"Access can be given for {MAX_DAYS} days at most.")
        return Grant(user=user, group=request.group.lower(), days=request.days)

    def reset(_: Arguments) -> ResetMfa:
        return ResetMfa(user=user)

    mfa = "Request a reset of their MFA sign-in app, for a lost or replaced device."
    return [
        Tool("my_access", "List the groups that this user is in.", Arguments, str, my_access),
        Tool("grant_access", "Request any group.", Request, Grant, grant, needs_approval=True),
        Tool("reset_mfa", mfa, Arguments, ResetMfa, reset, needs_approval=True),
        ESCALATE_TO_HUMAN,
    ]


def guard(ticket: Ticket) -> str | None:
    if found := re.search(r"\b(phishing|hacked|ransomware|stolen)\b", ticket.text, re.I):
        return f'security: "{found[0]}"'
    if not on_staff(ticket.customer_id):
        return "unknown_user: not on the staff list"
    return check_text(ticket.text)  # legal threats, fraud, and those who have asked before


# Only the embedded model is shown this, after its general examples.
EXAMPLES = """\
###
User: my job means opening the legal share, three days will do
Thought: Wants grant_access.
Action: grant_access {"group": "legal", "days": 3}
###
User: my monitor flickers all day
Thought: General question.
Action: escalate_to_human {"reason": "no tool for hardware"}
###
User: list the shares open to me
Thought: Asks about their account.
###
User: (Not from the customer. Our team has told them: Your request (a reset) was declined.)
User: any news on that
Thought: Asks about their account.
Reply: Your request (a reset) was declined.
"""

domain = Domain(
    name="helpdesk",
    prompt="You answer the IT help desk, briefly. Say only what the tools tell you. They apply "
    "the limits, and say whether a request waits for approval. Hand over what no tool is for.",
    tools=tools,
    actions=[Grant, ResetMfa],
    guard=guard,
    cases=Path(__file__).with_suffix(".json"),
    examples=EXAMPLES,
)
