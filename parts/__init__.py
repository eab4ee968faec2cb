"""The course: numbered lessons, their exercises and their demos."""

from contextlib import suppress

with suppress(ModuleNotFoundError):  # this folder also works without the extras
    import support_extras.released.paths  # noqa: F401  (keeps earlier releases' imports working)
