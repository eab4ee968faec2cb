"""The tool with which a customer takes back a request that still waits for approval."""

from pydantic import Field

from guardrails.gate import Gate
from tools.contracts import Arguments, Tool, ToolError

WITHDRAW = "withdraw_request"


class _Which(Arguments):
    number: int | None = Field(None, ge=1, description="Which one, if several are waiting.")


def offer_withdrawal(gate: Gate) -> None:
    """Give the gate the tool while a proposal from an earlier turn is pending, and only then."""
    waiting = [proposal for proposal in gate.proposals() if proposal.status == "pending"]

    def withdraw(which: _Which) -> str:
        number = 1 if len(waiting) == 1 else which.number or 0
        if not 1 <= number <= len(waiting):
            listed = " ".join(f"{n}: {p.in_words()}." for n, p in enumerate(waiting, 1))
            raise ToolError(f"Nothing was withdrawn. Give the number of one of these. {listed}")
        proposal = gate.ledger.withdraw(waiting[number - 1].id, "the customer", "they took it back")
        if proposal.status != "withdrawn":
            decided = "declined" if proposal.status == "denied" else "approved"
            raise ToolError(f"It is too late to withdraw it: our team has already {decided} it.")
        return str(proposal.message)

    about = "Take back the customer's request that is still waiting for approval."
    gate.tools = [tool for tool in gate.tools if not tool.withdraws]
    if waiting and all(tool.name != WITHDRAW for tool in gate.tools):  # a domain may have its own
        gate.tools = [*gate.tools, Tool(WITHDRAW, about, _Which, str, withdraw, withdraws=True)]
