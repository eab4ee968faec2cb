"""The solution is the product's own code."""

from support_extras.planning.planner.plan import check_plan, ready

__all__ = ["check_plan", "ready"]
