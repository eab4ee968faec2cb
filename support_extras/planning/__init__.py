"""Part 10: a planner, its research tools, and tasks in GAIA's format."""
