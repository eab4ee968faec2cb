"""The solution is the product's own code."""

from agent.loop import step

__all__ = ["step"]
