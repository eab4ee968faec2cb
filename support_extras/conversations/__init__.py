"""Multi-turn cases, in which a second model plays the customer from a hidden brief."""
