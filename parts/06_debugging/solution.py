"""The solution is the product's own code."""

from guardrails.claims import check_reply

__all__ = ["check_reply"]
