"""A question, and the record of everything that an agent did about it."""

import re
from dataclasses import dataclass, field
from typing import Literal

from pydantic import BaseModel

SHORT_TERM = 20  # records

Status = Literal["ok", "rejected", "bad_arguments", "bad_output", "skipped", "empty", "invalid"]
Fault = Literal["planning", "tool", "integration", "validator", "model"]


@dataclass(frozen=True)
class Question:
    text: str
    file: str = ""  # the attachment's name

    @property
    def urls(self) -> list[str]:
        found = [url.rstrip(".,;:!?'") for url in re.findall(r'https?://[^\s<>"]+', self.text)]
        return [url[:-1] if url.endswith(")") and "(" not in url else url for url in found]

    @property
    def likely_tools(self) -> list[str]:
        sums = re.search(r"(?i)\b(how (many|much)|total|sum|average|percent|calculate)", self.text)
        names = re.search(r"[\w,] [A-Z]", self.text)  # a capital that starts no sentence
        all_given = len(re.findall(r"\d+", self.text)) > 1 and not (names or self.urls or self.file)
        clues = {"read_file": self.file, "fetch": self.urls, "python": sums or all_given}
        return [tool for tool, clue in (clues | {"search": not all_given}).items() if clue]

    def __str__(self) -> str:
        return f"[file: {self.file}] {self.text}" if self.file else self.text


@dataclass
class Record:
    name: str  # a tool, or the kind of a plan
    arguments: str
    text: str  # what came back, or what went wrong
    status: Status = "ok"
    step: str = ""  # a step's id, "plan" or "loop"
    description: str = ""
    result: BaseModel | None = None


class GaveUp(Exception):
    def __init__(self, fault: Fault, reason: str) -> None:
        super().__init__(reason)
        self.fault = fault


@dataclass
class Trace:
    max_steps: int
    steps: int = 0
    records: list[Record] = field(default_factory=list)
    states: list[str] = field(default_factory=list)

    @property
    def recent(self) -> list[Record]:
        """Short-term memory: all that a new plan gets to know of the earlier ones."""
        return self.records[-SHORT_TERM:]

    def spend(self, steps: int = 1) -> None:
        if self.steps + steps > self.max_steps:
            raise GaveUp("planning", f"No answer within {self.max_steps} steps.")
        self.steps += steps
