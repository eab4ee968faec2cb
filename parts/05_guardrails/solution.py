"""The solution is the product's own code."""

from guardrails.escalation import guard
from guardrails.gate import Gate

__all__ = ["guard", "Gate"]
