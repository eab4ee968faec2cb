"""Reading the files that people hand us, with errors that name the file, entry and field."""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import Annotated, Any, TypeVar

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    StringConstraints,
    ValidationError,
    model_validator,
)

MAX_FILE_BYTES, MAX_FIELDS = 100_000_000, 1_000

Text = Annotated[str, StringConstraints(min_length=1)]
Cents = Annotated[  # "7400" is clear, but 74.00 is probably dollars
    int,
    Field(ge=0, le=10**11, strict=True),
    BeforeValidator(lambda value: int(value) if str(value).strip().isdecimal() else value),
]


class InputError(Exception):
    """Bad usage or input. The message names the cause."""


class Entry(BaseModel):
    """Something a person typed into a file. A misspelt field is an error, never a default."""

    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True, str_strip_whitespace=True)

    @model_validator(mode="before")
    @classmethod
    def _as_people_write_it(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            return data
        if len(data) > MAX_FIELDS:  # or each unknown one would be an error of its own
            raise ValueError(f"{len(data):,} fields, over the limit of {MAX_FIELDS:,}")
        fields = {field_name(key): value for key, value in data.items()}
        if len(fields) < len(data):
            raise ValueError("a field is given twice, in two spellings")
        for name, value in fields.items():
            # Spreadsheets and data frames turn the id 1001 into 1001.0.
            if name.endswith("_id") and (whole := re.fullmatch(r"(\d+)\.0+", str(value).strip())):
                fields[name] = whole[1]
        return {name: value for name, value in fields.items() if value is not None}


@lru_cache
def field_name(text: str) -> str:
    """'Ticket ID', 'ticketId' and 'ticket_id' are one field."""
    return re.sub(r"[\s_-]+|(?<=[a-z])(?=[A-Z])", "_", text.strip()).lower()


def lower(value: Any) -> Any:
    """For fields with a fixed set of values: 'Delivered' is 'delivered'."""
    return value.strip().lower() if isinstance(value, str) else value


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Refuse a file that is too large, and name it in whatever goes wrong while reading it."""
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise InputError(f"{path}: over the limit of {MAX_FILE_BYTES // 10**6} MB. Split it.")
        yield
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    except MemoryError:
        raise InputError(f"{path}: too large for this machine's memory. Split it.") from None
    except UnicodeError:
        raise InputError(f"{path}: not UTF-8 text. Save it again as UTF-8.") from None
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path}: not valid JSON: {error}") from None


def read_json(path: Path) -> Any:
    with reading(path):
        return json.loads(path.read_text(encoding="utf-8-sig"))


M = TypeVar("M", bound=BaseModel)


def validate(kind: type[M], data: Any, where: str) -> M:
    try:
        return kind.model_validate(data)
    except ValidationError as error:
        problems = []
        for problem in error.errors()[:3]:
            place = [f"entry {p + 1}" if isinstance(p, int) else p for p in problem["loc"]]
            message = problem["msg"].removeprefix("Value error, ")
            if problem["type"].startswith("date"):
                message = "Write the date as YYYY-MM-DD"
            if problem["type"] == "string_unicode":
                message = "not UTF-8 text. Save it again as UTF-8"
            if isinstance(problem["input"], str | int | float):
                message += f" (got {problem['input']!r:.60})"
            problems.append(f"{', '.join([where, *place])}: {message}")
        raise InputError("\n".join(problems)) from None


def check_version(where: object, found: object, known: int) -> None:
    """Stored files carry a format version, so that an old program never misreads a new file."""
    if not isinstance(found, int):
        raise InputError(f"{where}: no format version, so this program did not write this file.")
    if found > known:
        raise InputError(
            f"{where}: format version {found} is newer than version {known}, "
            "which this program reads. Upgrade it."
        )
