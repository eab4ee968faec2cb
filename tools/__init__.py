"""What an agent can do, and the record of what it did.

Read `contracts.py` (a tool), `proposal.py` (an action) and `ledger.py` (where actions are kept).
The rest serves those three.
"""
