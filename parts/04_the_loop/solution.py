"""The solution is the product's own code."""

from agent.loop import run

__all__ = ["run"]
