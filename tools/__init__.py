"""What an agent can do: tool contracts, tickets, proposals and the ledger."""

from contextlib import suppress

with suppress(ModuleNotFoundError):  # this folder also works without the extras
    import support_extras.released.paths  # noqa: F401  (keeps earlier releases' imports working)
