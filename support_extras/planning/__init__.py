"""A planner, its research tools, and tasks in GAIA's format."""
