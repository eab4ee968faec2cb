"""What the demo.py of parts 8 to 10 is handed: a model that replays, and that part's pieces."""

from collections.abc import Callable
from pathlib import Path
from types import SimpleNamespace
from typing import TypeVar

from agent.model import Model, ModelError, SetupError, open_model
from agent.model.recording import Recording, RecordingMiss
from agent.model.seam import SMOLLM2
from agent.terminal import say
from support_extras.course.checking import judge
from support_extras.course.course import ROOT, Part, load_work

Pieces = SimpleNamespace  # every name in the `__all__` of the solution
T = TypeVar("T")


class Demo:
    def __init__(
        self, part: Part, work: Path | None = None, live: Model | None = None, record: bool = False
    ) -> None:
        """With no `work` folder only the reference runs; with no `live` model none is asked."""
        self.part, self.work, self.live, self.record = part, work, live, record
        self.reference, self.pieces = Pieces(), Pieces()
        self._own_file = part.folder / "recordings.jsonl"
        self._own = Recording(*filter(Path.exists, [self._own_file]))
        self._said: set[str] = set()

    def run(self) -> None:
        say(self.part.title, "bold")
        main, finished = self.part.load("demo").main, False
        try:
            main(self)
            finished = True
        finally:
            if self.record:  # a run that broke off keeps what it has paid for
                self._own.save(self._own_file, keep_others=not finished)
                if not self._own_file.stat().st_size:
                    self._own_file.unlink()

    def section(self, title: str) -> None:
        say(f"\n--- {title} ---", "bold blue")

    def model(self, *recordings: Path) -> Model:
        """The released agent's model, replayed; with --live or --model, the live one."""
        if self.live:
            self._once(f"The model is {self.live.name}, live. Your results may differ.")
            return self.live
        self._once(f"The model is {SMOLLM2}, replayed from recordings of real runs.")
        own = self._own.wrap(open_model(SMOLLM2), on_miss=self._on_miss)
        shared = Recording(ROOT / "support_extras/released/recordings.jsonl", *recordings)
        return shared.wrap(own, on_miss=lambda: None)

    def use(self) -> None:
        """Take the pieces from the learner if they pass, and say whose they are."""
        source = solution = self.part.load("solution")
        whose = "the reference"
        for path in self.part.work_files(self.work) if self.work else []:
            if judge(self.part, path).solved:
                source, whose = load_work(path), "yours"
            else:
                whose += f", until yours passes `check {self.part.number}`"
        say(f"Part {self.part.number} ({', '.join(solution.__all__)}): {whose}", "dim")
        for name in solution.__all__:
            setattr(self.reference, name, getattr(solution, name))
            setattr(self.pieces, name, getattr(source, name))

    def attempt(self, action: Callable[[Pieces], T]) -> T:
        """Do something with the learner's pieces. The reference stands in if they cannot."""
        if self.pieces != self.reference:
            try:
                return action(self.pieces)
            except Exception as error:  # no set of checks foresees everything
                self._once(f"Your code {_trouble(error)}. The reference stands in for this run.")
        return action(self.reference)

    def _on_miss(self) -> None:
        if not self.record:
            raise RecordingMiss(
                "This request is not in the recordings: a prompt, tool or case has changed. "
                "Add --live to ask the model."
            )

    def _once(self, text: str) -> None:
        if text not in self._said:
            self._said.add(text)
            say(text, "dim")


def _trouble(error: Exception) -> str:
    if isinstance(error, RecordingMiss):
        return "words a request differently and so misses the recordings (--live would run it)"
    if isinstance(error, SetupError | ModelError):  # not the learner's doing
        raise error
    return f"raised {error!r}"
