"""The shop's suites of cases, and a real model's recorded replies to them."""

from pathlib import Path
from typing import NamedTuple

_HERE = Path(__file__).parent


class Suite(NamedTuple):
    cases: Path
    recordings: Path


SUITES = {
    "core": Suite(_HERE / "cases.json", _HERE / "recordings.jsonl"),  # the 21 cases
    "everyday": Suite(_HERE / "everyday.json", _HERE / "everyday.jsonl"),  # as customers type
}
