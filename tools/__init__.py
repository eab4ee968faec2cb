"""What the agent can do: tool contracts, the mock shop, its five tools and the ledger."""
