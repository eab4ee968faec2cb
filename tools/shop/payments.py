"""The one place where money moves. No tool can reach it; only an approval does."""

from tools.refund import Proposal
from tools.watching import noted


@noted
def pay(proposal: Proposal) -> str:
    """Pay an approved proposal and return the provider's receipt. The mock shop pays nobody.

    Put your payment provider here, and send it `proposal.id` as the idempotency key: after a
    crash this is called again for the same proposal, and the key is what makes that harmless.
    """
    return f"mock-receipt-{proposal.id}"


@noted
def cancel(order_id: str, idempotency_key: str) -> str:
    """Stop an order and release its payment. The mock's file stays as it is: the ledger knows."""
    return f"mock-cancellation-{idempotency_key}"
