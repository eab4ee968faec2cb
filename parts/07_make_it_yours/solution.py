"""The solution is a worked example: the product itself keeps to five tools."""

from parts.examples.warranty import CASES, warranty_tool

__all__ = ["CASES", "warranty_tool"]
