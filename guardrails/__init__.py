"""What the model cannot talk its way past: the guard, the approval gate, the claim check."""

from contextlib import suppress

with suppress(ModuleNotFoundError):  # this folder also works without the extras
    import support_extras.released.paths  # noqa: F401  (keeps earlier releases' imports working)
