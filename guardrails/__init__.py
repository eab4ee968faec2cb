"""What the model cannot talk its way past: the guard, the approval gate, the claim check."""
