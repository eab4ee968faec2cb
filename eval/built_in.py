"""The shop's 21 cases, and a real model's recorded replies to them."""

from collections.abc import Sequence
from pathlib import Path

from eval.cases import Case, cases_from
from tools.files import read_json

BUILT_IN = Path(__file__).with_name("cases.json")
RECORDINGS = Path(__file__).with_name("recordings.jsonl")


def load_cases(path: Path | None = None, tool_names: Sequence[str] | None = None) -> list[Case]:
    path = path or BUILT_IN
    return cases_from(read_json(path), str(path), tool_names)
