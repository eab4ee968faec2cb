"""Checks an exercise by what it does, in a process of its own so that a hang can be stopped.

A check is a function in a part's checks.py named check_*, which is given the learner's module.
Its docstring's first line says what must hold, and the rest is the hint. The next word of its name
is the piece that it is about.
"""

import faulthandler
import io
import json
import re
import subprocess
import sys
import traceback
from collections.abc import Callable
from contextlib import redirect_stderr, redirect_stdout
from dataclasses import asdict, dataclass, field, replace
from importlib import import_module
from inspect import getdoc
from pathlib import Path
from types import ModuleType

from support_extras.course.course import ROOT, Part, all_parts
from tools.files import InputError, M, validate

TIME_LIMIT = 5  # seconds for each check
Check = Callable[[ModuleType], None]


class Unmet(BaseException):
    """Not an Exception, so that a learner's `except Exception` cannot swallow it."""

    def __init__(self, expected: object, actual: object, hint: str = "") -> None:
        self.notes = {"Expected": str(expected), "Actual": str(actual), "Hint": hint}


def expect(actual: object, expected: object, hint: str = "") -> None:
    require(actual == expected, repr(expected), repr(actual), hint)


def require(holds: object, expected: object, actual: object, hint: str = "") -> None:
    if not holds:
        raise Unmet(expected, actual, hint)


def valid(kind: type[M], data: object, name: str) -> M:
    """The learner's data as a record, or a failure that names the field."""
    try:
        return validate(kind, data, name)
    except InputError as error:
        raise Unmet(f"a valid {kind.__name__.lower()}", error) from None


@dataclass
class Verdict:
    passed: list[str] = field(default_factory=list)
    failed: str = ""  # the first check that failed; later ones are not run
    notes: dict[str, str] = field(default_factory=dict)
    total: int = 0
    part: int = 0  # whose checks these are: an earlier part's, if the program now fails those
    file: str = ""  # what they were run on
    unavailable: str = ""  # why the part itself cannot be checked here

    @property
    def solved(self) -> bool:
        return not self.failed and not self.unavailable


def checks_of(part: Part, piece: str = "") -> list[Check]:
    file = part.load("checks")
    found = {check: n.split("_")[1] for n, check in vars(file).items() if n.startswith("check_")}
    if piece and piece not in found.values():
        pieces = ", ".join(dict.fromkeys(found.values()))
        raise InputError(f"Part {part.number} has no piece {piece!r}. Choose from {pieces}.")
    return [check for check, about in found.items() if piece in ("", about)]


def judge(part: Part, path: Path, time_limit: float = TIME_LIMIT, piece: str = "") -> Verdict:
    """The part's own checks, and then those of each part that built the program before it."""
    plan = [(part, path)]
    if not piece and (program := part.program(path)):
        earlier = (p for p in all_parts().values() if p.grows and p.number < part.number)
        plan += [(other, program) for other in earlier]
    return _in_a_process(plan, time_limit, piece)


def parts_done(program: Path) -> list[Part]:
    """The parts that grow the program, as far as it passes them. One process serves for all."""
    parts = [part for part in all_parts().values() if part.grows]
    verdict = _in_a_process([(part, program) for part in parts], TIME_LIMIT, "")
    return [part for part in parts if verdict.solved or part.number < verdict.part]


def _in_a_process(plan: list[tuple[Part, Path]], time_limit: float, piece: str) -> Verdict:
    files = json.dumps([[str(part.folder), str(path.resolve())] for part, path in plan])
    child = subprocess.run(
        [sys.executable, "-m", "support_extras.course.checking", files, str(time_limit), piece],
        cwd=ROOT,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
        errors="replace",
    )
    if not (reports := re.findall(r"^verdict (.*)$", child.stdout, re.MULTILINE)):
        number = plan[0][0].number
        return Verdict(unavailable=f"The checks of part {number} are broken:\n{child.stderr}")
    verdict = Verdict(**json.loads(reports[-1]))
    if child.stderr.startswith("Timeout"):
        line = re.search(rf'{re.escape(Path(verdict.file).name)}", line (\d+)', child.stderr)
        where = f" at line {line[1]}" if line else ""
        verdict.notes = {
            "Expected": "an answer at once",
            "Actual": f"your code was still running{where} after {time_limit:g} seconds",
            "Hint": "This looks like an endless loop. What is meant to end it, and does it happen?",
        }
    return verdict


def _run_in_turn(plan: list[tuple[Part, Path]], time_limit: float, piece: str) -> Verdict:
    """The verdict of the first part that fails. If none does, the first part's."""
    verdicts = []
    for part, path in plan:
        verdicts.append(_run_checks(part, path, time_limit, piece))
        if not verdicts[-1].solved:
            return verdicts[-1]
    return verdicts[0]


def _run_checks(part: Part, path: Path, time_limit: float, piece: str = "") -> Verdict:
    try:
        checks = checks_of(part, piece)
    except InputError as error:
        return Verdict(unavailable=str(error))
    with import_module("support_extras.course.stage").scripted_server():
        return _each(checks, part, path, time_limit)


def _each(checks: list[Check], part: Part, path: Path, time_limit: float) -> Verdict:
    verdict, work = Verdict(total=len(checks), part=part.number, file=str(path)), None
    for check in checks:
        title, _, hint = (getdoc(check) or "").partition("\n")
        hint, printed = " ".join(hint.split()), io.StringIO()
        # Said beforehand, because a check that hangs or kills the process can say nothing after.
        verdict.failed, verdict.notes = title, {"Actual": "Python stopped", "Hint": hint}
        _report(verdict)
        faulthandler.dump_traceback_later(time_limit, exit=True)
        try:
            with redirect_stdout(printed), redirect_stderr(printed):
                work = work or part.open(path)
                check(work)
        except BaseException as error:
            verdict.failed = title if work else "Your file can be loaded."
            verdict.notes = _explain(error, path)
            hint = hint if work else "Mend that line and check again."
            verdict.notes["Hint"] = verdict.notes.get("Hint") or hint
            if text := printed.getvalue().strip():
                verdict.notes["You printed"] = text[-2000:]
            return verdict
        finally:
            faulthandler.cancel_dump_traceback_later()
        verdict.passed.append(title)
    return replace(verdict, failed="", notes={})


def _explain(error: BaseException, path: Path) -> dict[str, str]:
    if isinstance(error, Unmet):
        return {label: text[:2000] for label, text in error.notes.items()}
    garbled = re.search("[\0\ufffd]", path.read_text(encoding="utf-8", errors="replace"))
    if garbled and isinstance(error, SyntaxError | ValueError):
        return {"Actual": "the file is not UTF-8 text", "Hint": "Save it again as UTF-8."}
    if isinstance(error, SyntaxError) and error.filename == str(path):
        return {
            "Expected": "valid Python",
            "Actual": f"{error.msg}, at line {error.lineno}: {(error.text or '').strip()}",
            "Hint": "Look at that line and the one above: brackets, quotes, colons, indentation.",
        }
    own = [f for f in traceback.extract_tb(error.__traceback__) if f.filename == str(path)]
    where = f" at line {own[-1].lineno}" if own else ""
    if isinstance(error, NotImplementedError):
        return {"Expected": "your code", "Actual": f"the gap{where} is still open: {error}"}
    if isinstance(error, AttributeError) and getattr(error.obj, "__file__", "") == str(path):
        return {"Expected": f"your file to define {error.name}", "Actual": "it does not yet"}
    actual = f"{type(error).__name__}{where}: {error}"[:2000]
    return {"Expected": "no error", "Actual": actual + (f"\n{own[-1].line}" if own else "")}


def _report(verdict: Verdict) -> None:
    print("\nverdict", json.dumps(asdict(verdict)), flush=True)


if __name__ == "__main__":
    from support_extras.course import checking  # the copy whose Unmet the checks raise

    files, seconds, piece = sys.argv[1:]
    plan = [(Part(Path(folder)), Path(file)) for folder, file in json.loads(files)]
    _report(checking._run_in_turn(plan, float(seconds), piece))
