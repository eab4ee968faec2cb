"""The parts of the course. A part is a folder named NN_name; CONTRIBUTING.md lists its files."""

import ast
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from importlib import import_module, invalidate_caches
from pathlib import Path
from types import ModuleType
from unittest.mock import patch

from tools.files import InputError

ROOT = Path(__file__).resolve().parents[2]
HERE = ROOT / "parts"
WORK = Path("course-work")
PROGRAM = "agent.py"
GIVEN = ("given", "policy_checks")  # the modules that the program imports from its own folder
DATA = ("given.py", "policy_checks.py", "shop.json", "prompt.txt", "cases.json", "everyday.json")
FINISHED = HERE / "07_make_it_yours"  # the last program, and the one copy of all that is given


@dataclass(frozen=True)
class Part:
    folder: Path

    @property
    def number(self) -> int:
        return int(self.folder.name[:2])

    @property
    def lesson(self) -> Path:
        return self.folder / "README.md"

    @property
    def title(self) -> str:
        """The lesson's first line, such as 'Part 4: The loop'."""
        return self.lesson.read_text(encoding="utf-8").partition("\n")[0].lstrip("# ")

    @property
    def grows(self) -> bool:
        """Parts 1 to 7 grow one program."""
        return (self.folder / PROGRAM).is_file()

    @property
    def extends(self) -> bool:
        """Each of parts 8 to 13, and 15, is a file of its own, which imports the program."""
        return self.number > 7 and not self.capstone

    @property
    def capstone(self) -> bool:
        """Another job, from an empty file. It imports nothing, and needs no agent.py."""
        return self.number == 14

    @property
    def solution(self) -> Path:
        return self.folder / (PROGRAM if self.grows else "solution.py")

    def work_file(self, work: Path) -> Path:
        return work / (PROGRAM if self.grows else f"{self.folder.name}.py")

    def starter(self) -> str:
        """What the learner's file begins as."""
        if self.grows and self.number > 1:
            return all_parts()[self.number - 1].solution.read_text(encoding="utf-8")
        if self.grows or self.capstone:
            return ""
        # The solution, less the body of each function that the lesson calls "Yours".
        yours = re.findall(r"Yours: `(\w+)\(", self.lesson.read_text(encoding="utf-8"))
        source = self.solution.read_text(encoding="utf-8")
        lines = source.splitlines(keepends=True)
        for node in reversed(ast.parse(source).body):
            if isinstance(node, ast.FunctionDef) and node.name in yours:
                gap = f'    raise NotImplementedError("`{node.name}`")  # GAP: see the lesson\n'
                lines[node.body[0].end_lineno : node.end_lineno] = [gap]  # after the docstring
        return "".join(lines)

    def given(self) -> list[Path]:
        """The other files that it needs. All the data comes at once, so no later part lacks any."""
        names = [*DATA] if self.grows else [PROGRAM, *DATA] if self.extends else []
        return [*(FINISHED / name for name in names), *self.folder.glob(f"{self.number:02}_*")]

    def program(self, path: Path) -> Path | None:
        """The program that this file is or imports, if there is one."""
        if self.extends:
            return FINISHED / PROGRAM if path == self.solution else path.with_name(PROGRAM)
        return path if self.grows else None

    def load(self, name: str) -> ModuleType:
        """One of its files, imported only now: a part that cannot load stops no other."""
        try:
            return import_module(f"parts.{self.folder.name}.{name}")
        except ModuleNotFoundError as error:
            raise InputError(
                f"Part {self.number} needs {error.name}, which is not installed; see its lesson."
            ) from None

    def open(self, path: Path) -> ModuleType:
        """While an extension loads, `agent` means the learner's program, and not our package."""
        ours = import_module("agent")
        if self.extends and (program := self.program(path)):
            sys.modules["agent"] = load_work(program)
        try:
            return load_work(path)
        finally:
            sys.modules["agent"] = ours


def all_parts() -> dict[int, Part]:
    """A folder that lacks one of its files is not a part yet."""
    parts = map(Part, sorted(HERE.glob("[0-9][0-9]_*")))
    needed = ("README.md", "checks.py", "demo.py")
    return {p.number: p for p in parts if all((p.folder / name).is_file() for name in needed)}


def load_work(path: Path) -> ModuleType:
    """A learner's file, under a private name and with no stale bytecode left beside it."""
    module = ModuleType(f"_course_work_{path.stem}")
    module.__file__ = str(path)
    sys.modules[module.__name__] = module  # dataclasses and pydantic look their module up
    with beside(path):
        exec(compile(path.read_bytes(), path, "exec"), vars(module))
    return module


def folder_of(path: Path) -> Path:
    """Where a program's given files are: beside a learner's, and in one place for all of ours."""
    return FINISHED if path.parent.parent == HERE else path.parent


@contextmanager
def beside(path: Path) -> Iterator[None]:
    """In here a program imports its own given modules, as it does when it is run by itself."""
    for name in GIVEN:
        sys.modules.pop(name, None)
    invalidate_caches()
    with patch.multiple(sys, path=[*sys.path, str(folder_of(path))], dont_write_bytecode=True):
        yield
