from types import ModuleType
from typing import Any

from support_extras.course.checking import expect, require
from support_extras.course.scripted import calls
from support_extras.course.stage import check_program, check_program_asks  # noqa: F401

TOOLS = ["kb_search", "list_orders"]
Graph = dict[int, list[int]]  # for each step's id, the ids that it comes after
FORK: Graph = {1: [], 2: [], 3: [1, 2]}


def check_ready_first(work: ModuleType) -> None:
    """Every step that waits for nothing is ready at the start.

    Return a list of all of them, in the plan's order.
    """
    expect(_ready(work, set()), [1, 2])


def check_ready_waits(work: ModuleType) -> None:
    """A step waits for all that it comes after, and runs only once.

    One finished step of its `after` is not enough. Leave out the steps that are in `done`.
    """
    expect(_ready(work, {1}), [2])
    expect(_ready(work, {1, 2}), [3])
    expect(_ready(work, {1, 2, 3}), [])


def check_plan_sound(work: ModuleType) -> None:
    """A sound plan gives None.

    Two steps may wait for the same one, and a step may wait for one that is listed after it.
    """
    sound: list[Graph] = [{1: []}, FORK, {1: [], 2: [1], 3: [1], 4: [2, 3]}, {1: [2], 2: []}]
    for graph in sound:
        expect(work.check_plan(_steps(work, graph), TOOLS), None)


def check_plan_ids(work: ModuleType) -> None:
    """Two steps with one id are rejected.

    Once the first was done, the second would count as done too. Put the id in the reason.
    """
    _rejects(work, _steps(work, {1: [], 2: []}) + _steps(work, {2: []}), 2)


def check_plan_tools(work: ModuleType) -> None:
    """A step with an unknown tool is rejected.

    Look at every step's `tool`, and put the step's id in the reason.
    """
    steps = _steps(work, {1: [], 2: []})
    steps[1].tool = "ask_a_friend"
    _rejects(work, steps, 2)


def check_plan_stuck(work: ModuleType) -> None:
    """A step that can never run is rejected: it waits for a missing step, or in a cycle.

    Start with an empty `done`, and add what `ready` gives until it gives nothing. A step that is
    still not done can never run.
    """
    _rejects(work, _steps(work, {1: [], 2: [1, 9]}), 2, 9)
    _rejects(work, _steps(work, {1: [1]}), 1)
    _rejects(work, _steps(work, {1: [], 2: [1, 4], 3: [2], 4: [3]}), 2, 3, 4)


def check_briefing(work: ModuleType) -> None:
    """A step sees the prompt, its goal and the steps that it comes after, and nothing else.

    Step 2's observation is the message whose "tool_call_id" is "step2". Its call is the message
    before it. Keep both, in their order: a server refuses an observation with no call.
    """
    system, goal = (
        {"role": "system", "content": "The prompt."},
        {"role": "user", "content": "Look."},
    )
    one, two, three = (
        [calls((id, "kb_search", {})), {"role": "tool", "tool_call_id": id, "content": id}]
        for id in ("step1", "step2", "step3")
    )
    messages = [system, {"role": "user", "content": "The whole ticket."}, *one, *two, *three]
    alone, joined = _steps(work, {4: [], 5: [1, 3]})
    expect(work.briefing(alone, messages), [system, goal])
    expect(work.briefing(joined, messages), [system, goal, *one, *three])


def _steps(work: ModuleType, graph: Graph) -> list[Any]:
    return [work.Step(id=id, goal="Look.", tool=TOOLS[0], after=graph[id]) for id in graph]


def _ready(work: ModuleType, done: set[int]) -> list[int]:
    steps = work.ready(_steps(work, FORK), done)
    are_steps = isinstance(steps, list) and all(isinstance(step, work.Step) for step in steps)
    require(are_steps, "a list of steps", repr(steps))
    return [step.id for step in steps]


def _rejects(work: ModuleType, steps: list[Any], *at_fault: int) -> None:
    reason = work.check_plan(steps, TOOLS)
    named = isinstance(reason, str) and any(str(id) in reason for id in at_fault)
    drawn = "; ".join(f"{step.id} after {step.after}" for step in steps)
    require(named, f"a reason that names step {at_fault[0]} ({drawn})", repr(reason))
