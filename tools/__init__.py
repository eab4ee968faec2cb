"""What an agent can do, and the record of what it did.

Read `contracts.py` (a tool), `proposal.py` (an action) and `ledger.py` (where actions are kept).
`shop/` has the shop's own tools and actions. The rest serves those three.
"""
