"""The mock shop: its records, its policy, and the tools that the agent uses on them."""
