"""The solution is the product's own code."""

from support_extras.reliability.stats import paired_interval, pass_k

__all__ = ["pass_k", "paired_interval"]
