"""The plain loop and the planner on the same practice tasks, with offline pages for a web."""

from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from statistics import mean

from agent.model.recording import Recording
from agent.terminal import field, say
from eval.runner import Result
from eval.score import describe
from support_extras.commands.widgets import table
from support_extras.course.demos import Demo, Pieces
from support_extras.planning.gaia.report import accuracy
from support_extras.planning.gaia.runner import Runner
from support_extras.planning.gaia.tasks import PRACTICE, PRACTICE_LOG, Task, load, task_file
from support_extras.planning.planner.machine import Planner
from support_extras.planning.planner.plan import Step
from support_extras.planning.planner.templates import Calculation, build
from support_extras.planning.planner.trace import Question, Trace
from support_extras.planning.research.pages import Pages

WARM_LOG = Path(__file__).with_name("warm-log.jsonl")  # it holds the memory's advice too
LOOP, COLD, WARM = "loop", "planner", "planner + memory"


def main(demo: Demo) -> None:
    demo.use()
    held_out = load(Task, task_file("held-out"))
    tasks = held_out | load(Task, task_file("tune"))
    model, pages = demo.model(), Pages(PRACTICE / "pages")
    if demo.live:
        cold = Runner(model, pages, PRACTICE, Recording(), on_miss=lambda: None)
        runners = {LOOP: cold, COLD: cold}
    else:
        cold = Runner(model, pages, PRACTICE, Recording(PRACTICE_LOG))
        # The log answers for `recall`, which is never called.
        warm = replace(cold, recording=Recording(WARM_LOG), recall=lambda _: "")
        runners = {LOOP: cold, COLD: cold, WARM: warm}

    @cache
    def run(name: str, agent: str) -> tuple[Result, Trace]:
        def attempt(own: Pieces) -> tuple[Result, Trace]:
            planner = partial(Planner, check_plan=own.check_plan, ready=own.ready)
            runner = replace(runners[agent], planner=None if agent == LOOP else planner)
            return runner.run(tasks[name])

        return demo.attempt(attempt)

    def show(title: str, name: str, agent: str) -> None:
        demo.section(title)
        field("Question", str(tasks[name].asked))
        result, trace = run(name, agent)
        for record in trace.records:
            label = "Plan" if record.step == "plan" else record.step.replace("loop", "Action")
            asked = record.description if record.name == "extract" else record.arguments
            field(label, f"{record.name} {asked}", "cyan")
            if record.status != "ok" or record.step != "plan":
                text = " ".join(record.text.split()) or "(nothing)"
                field("" if record.status == "ok" else f"  {record.status}", shortened(text))
        field("Answer", result.run.reply or "(none)")
        say("\n".join(describe(result)), "green" if result.passed else "red")

    show("The loop loses its way", "held-03", LOOP)
    show("The planner on the same task", "held-03", COLD)

    demo.section("A plan is a graph (scripted slots)")
    slots = Calculation(questions=["How high is A?", "How high is B?"], formula="#1 - #2")
    plan = build(slots, Question("How much higher is A than B?"))
    for number, wave in enumerate(demo.attempt(lambda own: waves(own, plan)), 1):
        for step in wave:
            say(f"Wave {number}  {step.id} {step.tool} {step.parameters}")

    show("Two hops", "tune-05", COLD)
    show("A plan is turned down", "held-08", COLD)
    show("A sound plan with a wrong answer", "held-06", COLD)

    demo.section("The held-out tasks")
    rows = []
    for agent in runners:
        results, traces = zip(*(run(name, agent) for name in held_out), strict=True)
        levels = [accuracy([r for r in results if r.bucket == f"level {n}"]) for n in (1, 2, 3)]
        calls = f"{mean(len(result.run.usage) for result in results):.1f}"
        fell_back = "-" if agent == LOOP else str(sum("loop" in t.states for t in traces))
        rows.append([agent, accuracy(results), *levels, calls, fell_back])
    table(["Agent", "Correct", "level 1", "level 2", "level 3", "Model calls", "Fell back"], rows)
    say("These are practice tasks. This is not a GAIA score.", "dim")


def waves(own: Pieces, plan: list[Step]) -> list[list[Step]]:
    found: list[list[Step]] = []
    while wave := own.ready(plan, {step.id for earlier in found for step in earlier}):
        found.append(wave)
    return found


def shortened(text: str) -> str:
    return text if len(text) <= 160 else text[:157] + "..."
