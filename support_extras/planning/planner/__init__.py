"""An agent that writes a plan, checks it, and runs it step by step. Start at machine.py."""
