"""The parts of the course. A part is a folder named NN_name; parts/README.md lists its files."""

import sys
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from types import ModuleType

HERE = Path(__file__).parent
ROOT = HERE.parent
WORK = Path("course-work")
FILES = ("README.md", "starter.py", "solution.py", "checks.py", "demo.py")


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

    def work_file(self, work: Path) -> Path:
        return work / f"{self.folder.name}.py"

    def needs(self, module: str | None) -> str:
        return f"Part {self.number} needs {module}, which is not installed; see its lesson."

    def load(self, name: str) -> ModuleType:
        """One of its files, imported only now: a part that cannot load stops no other."""
        return import_module(f"parts.{self.folder.name}.{name}")


def all_parts() -> dict[int, Part]:
    """A folder that lacks one of its files is not a part yet."""
    folders = sorted(HERE.glob("[0-9][0-9]_*"))
    parts = (Part(f) for f in folders if all((f / name).is_file() for name in FILES))
    return {part.number: part for part in parts}


def load_work(path: Path) -> ModuleType:
    """A learner's file, under a private name and with no stale bytecode left beside it."""
    module = ModuleType(f"_course_work_{path.stem}")
    module.__file__ = str(path)
    sys.modules[module.__name__] = module  # dataclasses and pydantic look their module up
    exec(compile(path.read_bytes(), path, "exec"), vars(module))
    return module
