"""How often an agent succeeds, how it fails, and whether a change made a real difference."""
