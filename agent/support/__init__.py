"""The shop as a domain: its prompt, guard, examples and its check for cases."""
