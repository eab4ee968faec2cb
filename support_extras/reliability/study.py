"""A study: the trials of one run, in the same shape whichever program wrote them."""

from dataclasses import dataclass, field
from functools import cached_property

from agent.model import Json, text_of
from agent.run import Usage
from support_extras.pages.authors import Agent
from support_extras.reliability.stats import pass_k

Trace = list[tuple[str, str]]  # a label and a text for each thing that was said or done


@dataclass(frozen=True, kw_only=True)
class Trial:
    """None is unknown, which is not zero."""

    task: str
    number: int  # from 0
    group: str | None  # a bucket or a domain
    failure: str | None  # its class; None if the trial passed
    failed_checks: list[str]
    not_checked: int = 0  # checks that nobody graded, such as a policy in plain words
    trace: Trace
    steps: int | None
    tool_rounds: int | None
    usage: list[Usage]
    seconds: float | None = None
    stated_cost: float | None = None
    steps_are_model_calls: bool = True  # the planner also counts the steps of its plan


@dataclass(frozen=True)
class Study:
    manifest: Json  # what was run, and how
    planned: dict[str, str]  # each task's id and hash; the hash is empty if unknown
    trials: list[Trial]
    planned_trials: int = 0
    timing_notes: list[str] = field(default_factory=list)
    ungraded: int = 0  # tasks left out because nobody knows their answer
    agent: Agent | None = None  # which of our support agents it was, if any

    @cached_property
    def by_task(self) -> dict[str, list[Trial]]:
        """The tasks that were run, in the planned order."""
        tasks: dict[str, list[Trial]] = {task: [] for task in self.planned}
        for trial in sorted(self.trials, key=lambda trial: trial.number):
            tasks[trial.task].append(trial)
        return {task: trials for task, trials in tasks.items() if trials}

    @cached_property
    def passed(self) -> dict[str, list[bool]]:
        return {task: [not t.failure for t in trials] for task, trials in self.by_task.items()}

    @property
    def most_k(self) -> int:
        """Beyond this, Pass^k would be a mean over other tasks than Pass^1."""
        return min(map(len, self.by_task.values()))

    def scores(self, k: int) -> dict[str, float]:
        return {task: pass_k(passed, k) for task, passed in self.passed.items()}


def trace_of(messages: list[Json]) -> Trace:
    """Chat Completions messages, or tau2's, whose calls have no "function" around them."""
    labels = {"system": "System", "user": "User", "assistant": "Reply", "tool": "Observation"}
    trace = []
    for message in messages:
        role = str(message.get("role"))
        if thought := message.get("reasoning_content") or message.get("reasoning"):
            trace.append(("Thought", str(thought)))
        if text := text_of(message):
            trace.append((labels.get(role, role), text))
        for call in message.get("tool_calls") or []:
            function = call.get("function", call)
            label = "User's action" if role == "user" else "Action"
            trace.append((label, f"{function.get('name')} {function.get('arguments')}"))
    return trace
