"""Release 0.1's claim check, which knew only refunds."""

from agent.support.claims import check_refunds
from guardrails.gate import Gate
from tools.refund import refunds


def check_reply(reply: str, gate: Gate) -> str | None:
    """`false_claim`, with the facts of this run."""
    return check_refunds(reply, gate, refunds(gate.proposals()))
