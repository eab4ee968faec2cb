"""The loop, the seam to the model, and the support agent built from them."""
