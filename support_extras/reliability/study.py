"""A study: the trials of one run, as our own results, whichever program wrote them."""

from dataclasses import dataclass, field
from functools import cached_property

from agent.model import Json
from eval.runner import Result
from support_extras.reliability.stats import pass_k


@dataclass(frozen=True)
class Study:
    manifest: Json  # what was run, and how
    planned: dict[str, str]  # each task's id and hash; the hash is empty if unknown
    trials: list[Result]
    timing_notes: list[str] = field(default_factory=list)
    ungraded: int = 0  # tasks left out because nobody knows their answer
    planned_trials: int = 0

    @cached_property
    def by_task(self) -> dict[str, list[Result]]:
        """The tasks that were run, in the planned order."""
        tasks: dict[str, list[Result]] = {task: [] for task in self.planned}
        for result in sorted(self.trials, key=lambda result: result.trial):
            tasks[result.case_id].append(result)
        return {task: trials for task, trials in tasks.items() if trials}

    @cached_property
    def passed(self) -> dict[str, list[bool]]:
        return {task: [t.passed for t in trials] for task, trials in self.by_task.items()}

    @property
    def most_k(self) -> int:
        """Beyond this, Pass^k would be a mean over other tasks than Pass^1."""
        return min(map(len, self.by_task.values()))

    def scores(self, k: int) -> dict[str, float]:
        return {task: pass_k(passed, k) for task, passed in self.passed.items()}
