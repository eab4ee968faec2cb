"""The loop, the seam to the model, and the support agent built from them."""

from contextlib import suppress

with suppress(ModuleNotFoundError):  # this folder also works without the extras
    import support_extras.released.paths  # noqa: F401  (keeps earlier releases' imports working)
