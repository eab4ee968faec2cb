"""The tool with which a customer takes back a request that still waits for approval."""

from pydantic import Field

from guardrails.gate import Gate
from tools.contracts import Arguments, Tool, ToolError

WITHDRAW = "withdraw_request"


class _Which(Arguments):
    number: int | None = Field(None, ge=1, description="Which one, if several are waiting.")


def withdrawal_tools(gate: Gate) -> list[Tool]:
    """The tool, while a request of this customer's is waiting, whichever ticket it came in."""
    waiting = any(proposal.status == "pending" for proposal in gate.all_their_proposals())
    # Of several messages in one turn, a later one may take back what an earlier one asks for.
    waiting |= len(gate.unanswered) > 1 and any(tool.needs_approval for tool in gate.tools)
    if not waiting or any(tool.name == WITHDRAW for tool in gate.tools):  # a domain's own stays
        return []

    def withdraw(which: _Which) -> str:
        # Numbered among all that they ever asked for, so no decision gives a number to another.
        asked = dict(enumerate(gate.all_their_proposals(), 1))
        # They may well have written before they heard of a decision since the last turn.
        entries = gate.ledger.conversations.entries(gate.origin.conversation)
        news = [entry.data.get("proposal") for entry in entries if entry.turn is None]
        meant = [n for n, p in asked.items() if p.status == "pending" or p.id in news]

        number = which.number or (meant[0] if len(meant) == 1 else 0)
        if number not in asked:
            listed = ", ".join(f"number {n} ({asked[n].in_words()})" for n in meant)
            question = f"Nothing was withdrawn yet. Which request do you mean: {listed}?"
            raise ToolError(question if meant else "No request of yours is waiting for approval.")
        proposal = gate.ledger.withdraw(asked[number].id, "the customer", "they took it back")
        if proposal.status != "withdrawn":
            decided = "declined" if proposal.status == "denied" else "approved"
            request = f"your request ({proposal.in_words()})"
            raise ToolError(f"It is too late to withdraw {request}: it was already {decided}.")
        return str(proposal.message)

    named = "; ".join(f"number {n}, " * (len(waiting) > 1) + asked[n].in_words() for n in waiting)
    about = f"Take back a request that waits for approval: {named}."
    return [Tool(WITHDRAW, about, _Which, str, withdraw, withdraws=True)]
