"""The loop as the agent in Sierra's τ-bench, which is installed separately."""
