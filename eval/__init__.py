"""The cases, their checks, and a runner that grades any callable agent."""

from contextlib import suppress

with suppress(ModuleNotFoundError):  # this folder also works without the extras
    import support_extras.released.paths  # noqa: F401  (keeps earlier releases' imports working)
