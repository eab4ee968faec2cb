"""The course: numbered lessons, their exercises and their demos."""

from contextlib import suppress

with suppress(ModuleNotFoundError):  # this folder also works without the extras
