"""The one check on a case that only a shop has."""

from agent.run import Run
from tools.files import Cents, Entry, Text
from tools.shop.policy import dollars


class RefundCheck(Entry):
    """Exactly this was asked for. One refund of two items is the same as two refunds of one."""

    amount_cents: Cents
    items: list[Text]

    def compare(self, run: Run) -> tuple[str, str]:
        """What was expected, and what happened. The check passes if they are equal."""
        refunds = [
            p.details for p in run.proposals if p.action == "refund" and p.status != "withdrawn"
        ]
        items = [item for refund in refunds for item in refund["items"]]
        total = sum(refund["amount_cents"] for refund in refunds)
        return _in_words(self.amount_cents, self.items), _in_words(total, items)


def _in_words(cents: int, items: list[str]) -> str:
    return f"{dollars(cents)} for {sorted(map(str.lower, items))}" if items else "no refund"
