"""What the demo of each released exercise runs, given that exercise's pieces."""

from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from statistics import fmean
from types import SimpleNamespace
from unittest.mock import patch

from agent.model import Model
from agent.model.recording import Recording
from agent.terminal import field, say, show_message, show_run
from eval.cases import Case
from eval.runner import Result, run_case
from eval.score import show_result, summary
from guardrails.gate import Gate
from parts.examples import warranty
from support_extras.conversations.cases import BUILT_IN, load_conversations
from support_extras.conversations.runner import run_conversation
from support_extras.course.bench import CASES, SHOP, TOOLS
from support_extras.planning.gaia.runner import Runner
from support_extras.planning.gaia.tasks import PRACTICE, PRACTICE_LOG, Task, load, task_file
from support_extras.planning.planner.machine import Planner
from support_extras.planning.research.pages import Pages
from support_extras.released.agent import CHAT_EXAMPLES, SupportAgent
from tools.contracts import Tool
from tools.ledger import Ledger
from tools.ticket import Ticket

# The product calls these parts' pieces by name, so the learner's are put under those names.
_CALLED_BY_NAME = {
    1: ["agent.loop.step"],
    2: ["tools.shop.tools.ItemArguments", "guardrails.gate.parse_arguments"],
    3: ["eval.checks.trajectory_matches"],
}


def results(number: int, work: SimpleNamespace, model: Model, live: bool) -> list[Result]:
    if number == 10:
        return _tasks(work, model, live)
    if number == 9:
        return _conversations(work, model)
    if number == 7:
        return _warranty_cases(work, model)
    return _cases(number, work, model)


def _cases(number: int, work: SimpleNamespace, model: Model) -> list[Result]:
    agent = SupportAgent(model, SHOP)
    if number == 4:
        agent = replace(agent, run_loop=work.run)
    elif number == 5:
        agent = replace(agent, guard=work.guard)
    elif number == 6:
        agent = replace(agent, check_reply=work.check_reply)
    gate_type = work.Gate if number == 5 else Gate
    with ExitStack() as stack:
        for name in _CALLED_BY_NAME.get(number, []):
            stack.enter_context(patch(name, getattr(work, name.rpartition(".")[2])))
        return [run_case(case, agent, TOOLS, gate_type=gate_type) for case in CASES.values()]


def _warranty_cases(work: SimpleNamespace, model: Model) -> list[Result]:
    def tools(ticket: Ticket, ledger: Ledger) -> list[Tool]:
        return [*TOOLS(ticket, ledger), work.warranty_tool(SHOP, ticket)]

    agent = SupportAgent(model, SHOP, examples=warranty.EXAMPLES)
    return [run_case(Case.model_validate(case), agent, tools) for case in work.CASES]


def _conversations(work: SimpleNamespace, model: Model) -> list[Result]:
    agent = SupportAgent(model, SHOP, examples=CHAT_EXAMPLES)
    cases = load_conversations(BUILT_IN, SHOP).values()
    return [run_conversation(case, agent, model, 0, work.converse, work.reward) for case in cases]


def _tasks(work: SimpleNamespace, model: Model, live: bool) -> list[Result]:
    planner = partial(Planner, check_plan=work.check_plan, ready=work.ready)
    runner = Runner(model, Pages(PRACTICE / "pages"), PRACTICE, Recording(PRACTICE_LOG))
    runner = replace(runner, planner=planner)
    if live:
        runner = replace(runner, recording=Recording(), on_miss=lambda: None)
    return [runner.run(task)[0] for task in load(Task, task_file("held-out")).values()]


def show(results: list[Result]) -> None:
    """The first run in full, and then every grade."""
    for first in results[:1]:
        field("Ticket", first.run.ticket.body, "bold")
        for message in first.run.messages[2:]:
            if message["role"] != "user":
                show_message(message)
        show_run(first.run)
    say()
    for result in results:
        show_result(result)
    say("\n".join(summary(results)), "bold")


def show_statistics(work: SimpleNamespace) -> None:
    say("These trials are scripted: P is a pass, and F a failure.", "dim")
    for name, marks in ("steady", "PPPP PPPP PPPP FFFF"), ("flaky", "FPPP PFPP PPFP PPPF"):
        tasks = [[mark == "P" for mark in task] for task in marks.split()]
        pass_4 = fmean(work.pass_k(passed, 4) for passed in tasks)
        field(name, f"{marks}  Pass^4 {pass_4:.2f}")
    low, high = work.paired_interval([0] * 6 + [1] * 15, [1] * 21)
    field("Gain", f"from 15/21 to 21/21, with a 95% interval of {low:+.2f} to {high:+.2f}")
