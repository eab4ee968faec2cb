"""The solution is the product's own code."""

from eval.conversations.runner import converse, reward

__all__ = ["converse", "reward"]
