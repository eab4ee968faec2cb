"""A plan is a graph of steps, and its last step gives the answer. Nothing here calls a model."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

Parameters = dict[str, str | list[str]]
REFERENCE = re.compile(r"\{(s\d+)\}")  # {s2} in a parameter stands for the output of step s2


@dataclass(frozen=True)
class Step:
    id: str
    description: str
    tool: str
    parameters: Parameters = field(default_factory=dict)
    dependencies: Sequence[str] = ()


def references(parameters: Parameters) -> list[str]:
    return list(dict.fromkeys(REFERENCE.findall(str(parameters))))


def fill(text: str, outputs: Mapping[str, str]) -> str:
    """In one pass, so an output that happens to hold {s1} stays as it is."""
    return REFERENCE.sub(lambda found: outputs.get(found[1], found[0]), text)


def ready(plan: Sequence[Step], done: Collection[str]) -> list[Step]:
    """The steps that can run now. None of them needs another, so they can all run at once."""
    return [s for s in plan if s.id not in done and all(d in done for d in s.dependencies)]


def check_plan(plan: Sequence[Step], tools: Collection[str]) -> str | None:
    """Why this plan cannot work, or None. It costs nothing, and no step has run yet."""
    ids = [step.id for step in plan]
    if not plan or len(set(ids)) < len(ids):
        return "A plan needs steps, each with an id of its own."
    for step in plan:
        if step.tool not in tools:
            return f"{step.id} uses {step.tool}, which is not a tool."
        for other in *step.dependencies, *references(step.parameters):
            if other not in ids or other not in step.dependencies:
                return f"{step.id} refers to {other}, which is not a step that it waits for."

    # A dry run. Whatever never becomes ready is waiting on a cycle.
    done: set[str] = set()
    while wave := ready(plan, done):
        done |= {step.id for step in wave}
    if stuck := [step.id for step in plan if step.id not in done]:
        return f"{', '.join(stuck)} can never run: there is a cycle."

    needed = {other for step in plan for other in step.dependencies}
    for step in plan[:-1]:
        if step.id not in needed:
            return f"Nothing uses {step.id} ({step.description})."
    return None
