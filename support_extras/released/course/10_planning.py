from types import ModuleType

from support_extras.course.checking import expect, require
from support_extras.planning.planner.plan import Step

TOOLS = ["search", "python"]


def step(name: str, *waits_for: str, tool: str = "search", query: str = "") -> Step:
    return Step(name, "a step", tool, {"query": query}, waits_for)


# Two look-ups that need nothing from each other, and a sum that needs both.
FORK = [step("s1"), step("s2"), step("s3", "s1", "s2", tool="python", query="{s1} - {s2}")]


def ready_ids(work: ModuleType, plan: list[Step], done: set[str]) -> list[str]:
    steps = work.ready(plan, done)
    are_steps = isinstance(steps, list) and all(isinstance(one, Step) for one in steps)
    require(are_steps, "a list of steps", repr(steps))
    return [one.id for one in steps]


def rejects(work: ModuleType, plan: list[Step], *at_fault: str) -> None:
    reason = work.check_plan(plan, TOOLS)
    named = isinstance(reason, str) and any(name in reason for name in at_fault)
    drawn = "; ".join(f"{s.id} after {', '.join(s.dependencies) or 'nothing'}" for s in plan)
    require(named, f"a reason that names {' or '.join(at_fault)} ({drawn})", repr(reason))


def check_first_steps(work: ModuleType) -> None:
    """Every step that waits for nothing is ready at the start.

    Return all of them, in the plan's order, so that they can run at the same time.
    """
    expect(ready_ids(work, FORK, set()), ["s1", "s2"])


def check_waiting(work: ModuleType) -> None:
    """A step waits for all of its dependencies, and runs only once.

    One finished dependency is not enough: use all(). Leave out the steps that are in `done`.
    """
    expect(ready_ids(work, FORK, {"s1"}), ["s2"])
    expect(ready_ids(work, FORK, {"s1", "s2"}), ["s3"])
    expect(ready_ids(work, FORK, {"s1", "s2", "s3"}), [])


def check_sound_plans(work: ModuleType) -> None:
    """A sound plan gives None.

    The last step gives the answer, so nothing depends on it. Two steps may wait for the same
    one, and a step may wait for one that is listed after it.
    """
    diamond = [step("s1"), step("s2", "s1"), step("s3", "s1"), step("s4", "s2", "s3")]
    for plan in [step("s1")], FORK, diamond, [step("s1", "s2"), step("s2"), step("s3", "s1")]:
        expect(work.check_plan(plan, TOOLS), None)


def check_unknown_tool(work: ModuleType) -> None:
    """A step with an unknown tool is rejected.

    Look at every step's `tool`, and put the step's id in the reason.
    """
    rejects(work, [step("s1"), step("s2", "s1", tool="ask_a_friend")], "s2", "ask_a_friend")


def check_missing_step(work: ModuleType) -> None:
    """A step that waits for one that does not exist is rejected.

    Each id in a step's `dependencies` must be in `ids`.
    """
    rejects(work, [step("s1"), step("s2", "s1", "s9")], "s2", "s9")


def check_reference(work: ModuleType) -> None:
    """A step that uses an output without waiting for it is rejected.

    Here s2 has {s1} in its query, and would run before there is anything to put there.
    references(step.parameters) gives the ids that a step uses.
    """
    rejects(work, [step("s1"), step("s2", query="{s1}"), step("s3", "s1", "s2")], "s2", "s1")


def check_cycle(work: ModuleType) -> None:
    """Steps that wait for each other are rejected.

    Start with an empty `done`, and add what `ready` gives until it gives nothing. A step that
    is still not done can never run.
    """
    rejects(work, [step("s1", "s2"), step("s2", "s1"), step("s3", "s2")], "s1", "s2", "s3")
    ring = [step("s1"), step("s2", "s1", "s4"), step("s3", "s2"), step("s4", "s3")]
    rejects(work, [*ring, step("s5", "s4")], "s2", "s3", "s4", "s5")


def check_unused_step(work: ModuleType) -> None:
    """A step whose output nothing uses is rejected.

    Collect the dependencies of all the steps. Every step but the last must be among them.
    """
    rejects(work, [step("s1"), step("s2"), step("s3", "s1")], "s2")
