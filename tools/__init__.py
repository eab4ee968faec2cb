"""What an agent can do: tool contracts, tickets, proposals and the ledger."""
