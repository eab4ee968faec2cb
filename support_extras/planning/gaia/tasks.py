"""GAIA's task files, and the leaderboard's answer file."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any, TypeVar

from pydantic import ConfigDict, Field, field_validator, model_validator

from support_extras.planning.planner.trace import Question
from tools.files import Entry, InputError, Text, reading, validate

PRACTICE = Path(__file__).with_name("practice")
PRACTICE_LOG = PRACTICE / "log.jsonl"  # real runs of the default model, with no memory
MAX_STEPS = {1: 8, 2: 15, 3: 25}


class Row(Entry):
    # Such as `Annotator Metadata`, which gives hints away.
    model_config = ConfigDict(extra="ignore")
    task_id: Text


class Task(Row):
    question: Text = Field(max_length=50_000)
    level: int = Field(ge=1, le=3)
    final_answer: Text
    file_name: str = ""

    @field_validator("file_name", mode="before")
    @classmethod
    def _beside_the_tasks(cls, name: Any) -> Any:
        if isinstance(name, str) and set(name) & set("/\\:\0"):
            raise ValueError("give the name of a file that lies beside the task file")
        return name or ""

    @property
    def withheld(self) -> bool:
        return self.final_answer == "?"

    @property
    def asked(self) -> Question:
        """All that an agent is shown."""
        return Question(self.question, self.file_name)


class Submitted(Row):
    model_answer: str

    @model_validator(mode="before")
    @classmethod
    def _null_is_an_answer(cls, data: Any) -> Any:
        """The official scorer reads it as "None", where Entry would take it for a missing field."""
        null = isinstance(data, dict) and data.get("model_answer", "") is None
        return data | {"model_answer": "None"} if null else data


R = TypeVar("R", bound=Row)


def task_file(name: str) -> Path:
    return PRACTICE / f"{name}.jsonl" if name in ("tune", "held-out", "unseen") else Path(name)


def load(kind: type[R], path: Path) -> dict[str, R]:
    found: dict[str, R] = {}
    with reading(path):
        for where, data in _rows(path):
            if isinstance(data, dict) and data.get("task_id") == "0-0-0-0-0":  # a placeholder
                continue
            row = validate(kind, data, f"{path}, {where}")
            if found.setdefault(row.task_id, row) is not row:
                raise InputError(f"{path}, {where}: task_id {row.task_id} is there twice.")
    if not found:
        raise InputError(f"{path}: the file has no entries.")
    return found


def _rows(path: Path) -> Iterator[tuple[str, Any]]:
    if path.suffix.lower() == ".parquet":
        from pyarrow import ArrowException, parquet

        try:
            rows = parquet.read_table(path).to_pylist()
        except ArrowException as error:
            raise InputError(f"{path}: not a Parquet file: {error}") from None
        yield from ((f"row {number}", row) for number, row in enumerate(rows, 1))
        return
    with path.open(encoding="utf-8-sig") as lines:
        for number, line in enumerate(lines, 1):
            try:
                if line.strip():
                    yield f"line {number}", json.loads(line)
            except ValueError as error:
                raise InputError(f"{path}, line {number}: not a line of JSON: {error}") from None
