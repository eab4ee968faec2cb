"""`demo N` for an earlier release's file of parts 1 to 10: its pieces, in release 0.1's agent."""

from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from types import SimpleNamespace
from typing import TypeVar

from agent.model import Model, ModelError, SetupError, open_model
from agent.model.recording import Recording, RecordingMiss, refuse_miss
from agent.model.seam import SMOLLM2
from agent.terminal import say
from support_extras.course.checking import judge
from support_extras.course.course import Part, load_work
from support_extras.released.agent import CHAT_RECORDINGS, RECORDINGS
from support_extras.released.course import _runs

Pieces = SimpleNamespace  # what one part's exercise defines, by name
T = TypeVar("T")

_RECORDINGS = RECORDINGS, CHAT_RECORDINGS, Path(__file__).with_name("warranty_recordings.jsonl")

_PLAN = "support_extras.planning.planner.plan"
# For each part, where the reference of each of its pieces is.
_REFERENCE = {
    1: "agent.loop:step",
    2: "tools.shop.schemas:ItemArguments tools.contracts:parse_arguments",
    3: "eval.checks:trajectory_matches",
    4: "agent.loop:run",
    5: "agent.support.guard:guard guardrails.gate:Gate",
    6: "support_extras.released.claims:check_reply",
    7: "parts.examples.warranty:CASES parts.examples.warranty:warranty_tool",
    8: "support_extras.reliability.stats:pass_k support_extras.reliability.stats:paired_interval",
    9: "support_extras.conversations.runner:converse support_extras.conversations.runner:reward",
    10: f"{_PLAN}:ready {_PLAN}:check_plan",
}


class Demo:
    def __init__(
        self, part: Part, work: Path | None = None, live: Model | None = None, record: bool = False
    ) -> None:
        """With no `work` folder only the reference runs. With `record`, a miss asks the model."""
        self.part, self.work, self.live, self.record = part, work, live, record
        self.reference, self.pieces = Pieces(), Pieces()

    def run(self) -> None:
        say(self.part.title, "bold")
        say("This is an earlier release's exercise, in that release's agent.", "dim")
        self.use()
        if self.part.number == 8:
            self.attempt(_runs.show_statistics)
            return
        model, live = self.model(), bool(self.live)
        _runs.show(self.attempt(lambda own: _runs.results(self.part.number, own, model, live)))

    def section(self, title: str) -> None:
        say(f"\n--- {title} ---", "bold blue")

    def model(self, *recordings: Path) -> Model:
        """The released agent's model, replayed; with --live or --model, the live one."""
        if self.live:
            say(f"The model is {self.live.name}, live. Your results may differ.", "dim")
            return self.live
        say(f"The model is {SMOLLM2}, replayed from recordings of real runs.", "dim")
        on_miss = (lambda: None) if self.record else refuse_miss
        return Recording(*_RECORDINGS, *recordings).wrap(open_model(SMOLLM2), on_miss=on_miss)

    def use(self) -> None:
        """Take the pieces from the learner if they pass, and say whose they are."""
        for place in _REFERENCE[self.part.number].split():
            module, name = place.split(":")
            setattr(self.reference, name, getattr(import_module(module), name))
        self.pieces, whose = self.reference, "the reference"
        path = self.work and self.work / f"{self.part.folder.name}.py"
        if path and path.is_file():
            if judge(self.part, path).solved:
                own = load_work(path)
                self.pieces = Pieces(**{name: getattr(own, name) for name in vars(self.reference)})
                whose = "yours"
            else:
                whose += f", until yours passes `check {self.part.number}`"
        say(f"Part {self.part.number} ({', '.join(vars(self.reference))}): {whose}", "dim")

    def attempt(self, action: Callable[[Pieces], T]) -> T:
        """Do something with the learner's pieces. The reference stands in if they cannot."""
        if self.pieces != self.reference:
            try:
                return action(self.pieces)
            except Exception as error:  # no set of checks foresees everything
                say(f"Your code {_trouble(error)}. The reference stands in for this run.", "dim")
        return action(self.reference)


def _trouble(error: Exception) -> str:
    if isinstance(error, RecordingMiss):
        return "words a request differently and so misses the recordings (--live would run it)"
    if isinstance(error, SetupError | ModelError):  # not the learner's doing
        raise error
    return f"raised {error!r}"
