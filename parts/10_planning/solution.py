"""Part 10: planning. python 10_planning.py loop|plan [CASE | "TEXT" CUSTOMER]"""

import json
import sys
from functools import partial
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError

import agent

Json = dict[str, Any]
HERE = Path(__file__).parent
CASES = {case["case_id"]: case for case in json.loads((HERE / "10_cases.json").read_bytes())}
PLANNING = (HERE / "10_prompt.txt").read_text(encoding="utf-8")


class Step(BaseModel):
    id: int
    goal: str  # what it is for, in words
    tool: str
    after: list[int]  # the steps whose observations it needs


class Plan(BaseModel):
    steps: list[Step]


PLAN_TOOL = {
    "type": "function",
    "function": {
        "name": "plan",
        "description": "Write down the steps.",
        "parameters": Plan.model_json_schema(),
    },
}


def ready(steps: list[Step], done: set[int]) -> list[Step]:
    """The steps that can run now, in the plan's order. `done` holds the ids of those that have."""
    return [step for step in steps if step.id not in done and done.issuperset(step.after)]


def check_plan(steps: list[Step], tools: list[str]) -> str | None:
    """Why this plan cannot work, or None. Nothing has run yet, so to refuse it costs little."""
    ids = [step.id for step in steps]
    for step in steps:
        if ids.count(step.id) > 1:
            return f"Two steps have the id {step.id}."
        if step.tool not in tools:
            return f"Step {step.id} uses {step.tool}, which is not a tool."

    # A dry run. A step that never becomes ready waits for a missing step, or is behind a cycle.
    done: set[int] = set()
    while wave := ready(steps, done):
        done.update(step.id for step in wave)
    for step in steps:
        if step.id not in done:
            return f"Step {step.id} can never run."
    return None


def briefing(step: Step, messages: list[Json]) -> list[Json]:
    """All that the model sees for one step: the prompt, the goal, and the steps that it needs."""
    seen = [messages[0], {"role": "user", "content": step.goal}]
    needed = [f"step{number}" for number in step.after]
    for position, message in enumerate(messages):
        if message.get("tool_call_id") in needed:
            seen += [messages[position - 1], message]  # the call, and its observation
    return seen


def only(tool: str) -> Json:
    """The `tool_choice` that makes the model call this tool."""
    return {"type": "function", "function": {"name": tool}}


class Planner:
    """An `ask` for one run. Your loop still executes each call, so your gate and checks hold."""

    def __init__(self, run: agent.Run) -> None:
        self.run = run
        self.model = run.ask  # the `ask` that this one takes the place of
        self.steps: list[Step] | None = None
        self.done: set[int] = set()

    def ask(self, messages: list[Json], tools: list[Json], **options: Any) -> Json:
        if self.steps is None:
            self.steps = self.plan(messages[1], tools)
        if not self.steps:  # with no plan, this is the plain loop
            return dict(self.model(messages, tools=tools, **options))
        wave = ready(self.steps, self.done)
        if not wave:  # the plan is carried out, and only the reply is left
            return dict(self.model(messages, tools=tools, tool_choice="none"))

        # The plan names the tool. The model fills in its arguments.
        step = wave[0]
        self.done.add(step.id)
        message: Json = self.model(
            briefing(step, messages), tools=tools, tool_choice=only(step.tool)
        )
        calls = message.get("tool_calls") or []
        return message | {"tool_calls": [call | {"id": f"step{step.id}"} for call in calls[:1]]}

    def plan(self, ticket: Json, tools: list[Json]) -> list[Step]:
        """Ask for a plan. One that cannot work comes back as no steps."""
        about = {tool["function"]["name"]: tool["function"]["description"] for tool in tools}
        menu = "\n".join(f"- {name}: {description}" for name, description in about.items())
        prompt = {"role": "system", "content": PLANNING.replace("TOOLS", menu)}
        message = self.model([prompt, ticket], tools=[PLAN_TOOL], tool_choice=only("plan"))
        self.run.steps += 1
        try:
            steps = Plan.model_validate_json(
                message["tool_calls"][0]["function"]["arguments"]
            ).steps
        except (LookupError, TypeError, ValidationError):
            self.note("No plan", "The model did not write one.")
            return []
        for step in steps:
            self.note(f"Step {step.id}", f"{step.tool}, after {step.after}: {step.goal}")
        if fault := check_plan(steps, list(about)):
            self.note("Rejected", fault)
            return []
        return steps

    def note(self, label: str, text: str) -> None:
        if not self.run.quiet:
            agent.show(label, text)


def attempt(ticket: Json, mode: str, quiet: bool = True) -> agent.Run:
    """One ticket, answered by your loop as it is, or with a planner for its `ask`."""
    run = agent.Run(ticket=ticket, quiet=quiet)
    run.ask = partial(agent.ask, extra_headers={"X-Free-Play": str(not quiet)})  # for free play
    if mode == "plan":
        run.ask = Planner(run).ask
    agent.answer(run)
    return run


def main(words: list[str]) -> None:
    match words:
        case ["loop" | "plan" as mode, name] if name in CASES:
            run = attempt(CASES[name]["ticket"], mode, quiet=False)
            agent.show("Reply", run.reply)
            agent.show("Failed", ", ".join(agent.grade(CASES[name], run)) or "nothing")
        case ["loop" | "plan" as mode, text, customer]:
            run = attempt({"body": text, "customer_id": customer}, mode, quiet=False)
            agent.show("Reply", run.reply)
        case ["loop" | "plan" as mode]:
            score = requests = 0
            for name, case in CASES.items():
                run = attempt(case["ticket"], mode)
                failed = agent.grade(case, run)
                agent.show(name, ", ".join(failed) or "ok")
                score += not failed
                requests += run.steps
            agent.show("Score", f"{score}/{len(CASES)}, with {requests} requests to the model")
        case _:
            sys.exit(f'Give loop or plan, then "TEXT" CUSTOMER or one of: {", ".join(CASES)}.')


if __name__ == "__main__":
    try:
        main(sys.argv[1:])
    except agent.OpenAIError as error:
        sys.exit(f"{error}\nThe server is {agent.URL}. The course's is `support-course serve`.")
