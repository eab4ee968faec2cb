"""The tool with which a customer takes back a request that still waits for approval."""

from functools import partial

from pydantic import Field

from guardrails.gate import Gate
from tools.contracts import Arguments, Tool, ToolError
from tools.proposal import StoredAction

WITHDRAW = "withdraw_request"


class _Which(Arguments):
    number: int | None = Field(None, ge=1, description="Which one, if several are waiting.")


def withdrawal_tools(gate: Gate) -> list[Tool]:
    """The tool, while a request of this customer's is waiting, whichever ticket it came in."""
    waiting = {n: p for n, p in _numbered(gate).items() if p.status == "pending"}
    # Of several messages in one turn, a later one may take back what an earlier one asks for.
    may_come = len(gate.unanswered) > 1 and any(tool.needs_approval for tool in gate.tools)
    has_its_own = any(tool.name == WITHDRAW for tool in gate.tools)
    if has_its_own or not (waiting or may_come):
        return []
    named = [f"number {n}, " * (len(waiting) > 1) + p.in_words() for n, p in waiting.items()]
    about = f"Take back a request that waits for approval: {'; '.join(named) or 'none yet'}."
    return [Tool(WITHDRAW, about, _Which, str, partial(_withdraw, gate), withdraws=True)]


def _withdraw(gate: Gate, which: _Which) -> str:
    # They may have written before they heard of a decision, and so may mean that request.
    entries = gate.ledger.conversations.entries(gate.origin.conversation)
    just_decided = [entry.data.get("proposal") for entry in entries if entry.turn is None]
    asked = _numbered(gate)
    meant = [n for n, p in asked.items() if p.status == "pending" or p.id in just_decided]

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


def _numbered(gate: Gate) -> dict[int, StoredAction]:
    """Among all that they ever asked for, so that no decision gives a number to another."""
    return dict(enumerate(gate.all_their_proposals(), 1))
