"""The shop's suites of cases, and a real model's recorded replies to them."""

from argparse import Namespace
from pathlib import Path
from typing import NamedTuple

from tools.files import InputError

_HERE = Path(__file__).parent


class Suite(NamedTuple):
    cases: Path
    recordings: Path


SUITES = {
    "core": Suite(_HERE / "cases.json", _HERE / "recordings.jsonl"),  # the 21 cases
    "everyday": Suite(_HERE / "everyday.json", _HERE / "everyday.jsonl"),  # as customers type
}


def unless_recording_over(built_in: Path, options: Namespace, *more: str) -> Path:
    """The built-in recordings are of the built-in shop, cases and model, and of nothing else."""
    others = any(getattr(options, name) for name in ("shop", "cases", "model", *more))
    if others and options.record and not options.recordings:
        raise InputError("That would change the built-in recordings. Add --recordings FILE.")
    return built_in
