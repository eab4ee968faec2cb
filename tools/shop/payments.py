"""The one place where money moves. No tool can reach it; only an approval does."""

from tools.watching import noted


@noted
def pay(customer_id: str, amount_cents: int, idempotency_key: str) -> str:
    """Pay an approved refund and return the provider's receipt. The mock shop pays nobody.

    Put your payment provider here, and send it the idempotency key: after a crash this is called
    again for the same refund, and the key is what makes that harmless.
    """
    return f"mock-receipt-{idempotency_key}"


@noted
def cancel(order_id: str, idempotency_key: str) -> str:
    """Stop an order and release its payment. The mock's file stays as it is: the ledger knows."""
    return f"mock-cancellation-{idempotency_key}"
