"""The solution is the product's own code."""

from support_extras.conversations.runner import converse, reward

__all__ = ["converse", "reward"]
