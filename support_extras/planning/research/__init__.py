"""Real tools for the planning agent. Their libraries come with the `research` extra."""
