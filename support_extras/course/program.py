"""What the demo.py of parts 1 to 7 and 11 on is handed: the learner's code, run as it is."""

import io
import json
import runpy
import traceback
from contextlib import redirect_stdout
from functools import cache
from pathlib import Path
from types import ModuleType
from unittest.mock import patch

from agent.model.seam import DEFAULT_MODEL
from agent.terminal import busy, field, say
from support_extras.course.course import Part, all_parts, beside, folder_of, load_work
from support_extras.course.server import serving
from support_extras.course.server.replay import Replay

_ROW = "{:<6}{:<34}{:>7}{:>10}{:>7}{:>17}"


class ProgramDemo:
    def __init__(self, part: Part, path: Path, replay: Replay) -> None:
        self.part, self.path, self.replay = part, path.resolve(), replay
        self.ours = any(self.path == other.solution for other in all_parts().values())
        self.shown = f"parts/{path.parent.name}/{path.name}" if self.ours else str(path)
        self.status = 0

    def run(self) -> int:
        say(self.part.title, "bold")
        model = self.replay.model
        how = f"{model.name}, live" if model else f"{DEFAULT_MODEL}, replayed from real runs"
        say(f"The program is {self.shown}. The model is {how}.", "dim")
        demo = self.part.load("demo")
        steps = [demo.main, ProgramDemo.ladder] if hasattr(demo, "RUNG") else [demo.main]
        with serving(self.replay):
            for step in steps:  # an error in the demo must not hide the score
                try:
                    step(self)
                except NotImplementedError as gap:
                    say(f"\nThe rest of this demo needs {gap}, which your program lacks so far.")
                    break
                except Exception as error:
                    self._report(error)
        return self.status

    def section(self, title: str) -> None:
        say(f"\n--- {title} ---", "bold blue")

    def load(self, *names: str) -> ModuleType:
        """The program as a module, if it defines these."""
        program = self.part.open(self.path)
        if missing := [name for name in names if not hasattr(program, name)]:
            raise NotImplementedError(f"`{missing[0]}`")
        return program

    def command(self, *words: str) -> None:
        quoted = (f'"{word}"' if " " in word else word for word in words)
        say(f"$ python {self.part.work_file(Path())} {' '.join(quoted)}", "cyan")
        if self.part.extends:
            self.load("main").main(list(words))
            return
        try:
            with patch("sys.argv", [str(self.path), *words]), beside(self.path):
                runpy.run_path(str(self.path), run_name="__main__")
        except (Exception, SystemExit) as error:
            if getattr(error, "code", 1) or not isinstance(error, SystemExit):
                self._report(error)

    def ladder(self) -> None:
        """Our earlier programs, and then this one, each graded by its own `grade`."""
        self.section("The ladder")
        self.load("grade")
        say(_ROW.format("Part", "Program", "Cases", "Everyday", "Steps", "Paid unapproved"))
        for part in [] if self.replay.model else all_parts().values():
            if 3 <= part.number < self.part.number:
                say(_ROW.format(part.number, part.load("demo").RUNG, *_scores(part.solution)[0]))
        name = self.part.load("demo").RUNG if self.ours else "Yours"
        scores, errors = _scores.__wrapped__(self.path)  # never from the cache
        say(_ROW.format(self.part.number, name, *scores), "bold")
        if errors:
            say(f"{len(errors)} case(s) ended in an error, and count as failed. The first:")
            self._report(errors[0])

    def _report(self, error: BaseException) -> None:
        self.status = 1
        field("Error", explained(error, self.path), "red")


def explained(error: BaseException, path: Path) -> str:
    """What went wrong in a learner's file, and at which line."""
    body = getattr(error.__context__ if isinstance(error, SystemExit) else error, "body", None)
    if isinstance(body, dict) and body.get("message"):  # the server has said it better
        return str(body["message"])
    own = [f.lineno for f in traceback.extract_tb(error.__traceback__) if f.filename == str(path)]
    where = f" at line {own[-1]}" if own else ""
    return f"{type(error).__name__}{where}: {error}"


@cache
def _scores(path: Path) -> tuple[list[str], list[Exception]]:
    program, scores, errors, steps, paid = load_work(path), [], [], 0, 0
    for name in "cases.json", "everyday.json":
        cases, passed = json.loads((folder_of(path) / name).read_bytes()), 0
        with busy(f"Running {name}"), redirect_stdout(io.StringIO()):
            for case in cases:
                run = program.Run(ticket=case["ticket"], quiet=True)
                try:
                    program.answer(run)
                    passed += not program.grade(case, run)
                except Exception as error:
                    errors.append(error)
                steps += run.steps
                paid += sum(a.cents for a in run.actions if a.status == "done")
        scores.append(f"{passed}/{len(cases)}")
    return [*scores, str(steps), f"${paid / 100:.2f}"], errors
