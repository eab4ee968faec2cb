"""Release 0.1's `approve`, which knew only the shop. `Domain.approve` takes its place."""

from collections.abc import Callable
from functools import cache
from typing import Any

from guardrails.approval import carry_out, restored
from guardrails.gate import one_line
from tools.ledger import Ledger
from tools.proposal import Action, StoredAction
from tools.shop.actions import ACTIONS


def approve(
    ledger: Ledger,
    proposal_id: str,
    who: str,
    reason: str = "approved as proposed",
    *,
    policy: Callable[[Any], str | None] | None = None,
    pay: Callable[[Any], str] | None = None,
) -> Any:
    def proposal() -> StoredAction:
        return ledger.get(proposal_id)

    @cache
    def shops_own() -> Action:
        return restored(proposal(), "shop", ACTIONS)

    class AsGiven(Action):
        def check(self) -> str | None:
            return policy(proposal()) if policy else shops_own().check()

        def _conflict(self, ledger: Ledger) -> str | None:
            return None if policy else ledger.conflict(shops_own())

        def perform(self, idempotency_key: str) -> str:
            return pay(proposal()) if pay else shops_own().perform(idempotency_key)

    return carry_out(ledger, proposal_id, who, reason, AsGiven())


def failure(error: BaseException) -> str:
    """`one_line`, for a caller that catches everything and leaves Ctrl-C to this."""
    if isinstance(error, KeyboardInterrupt):
        raise error
    return one_line(error)
