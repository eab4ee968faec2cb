"""Run one task on either agent, grade it, and say whose fault a failure was."""

import json
import re
from base64 import b64encode
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from time import perf_counter

from agent.model import Model, ModelError, text_of
from agent.model.recording import Recording
from agent.run import Run, Usage
from eval.checks import Failure
from eval.runner import Result
from guardrails.gate import Call
from support_extras.planning.gaia.log import Log
from support_extras.planning.gaia.scorer import is_correct
from support_extras.planning.gaia.tasks import Task
from support_extras.planning.planner.executor import call
from support_extras.planning.planner.machine import Planner
from support_extras.planning.planner.memory import Memory
from support_extras.planning.planner.react import react
from support_extras.planning.planner.trace import Fault, GaveUp, Record, Trace
from support_extras.planning.research.pages import Pages
from support_extras.planning.research.toolbox import Web, research_tools
from tools.ticket import Ticket

BLAME: dict[str, Fault] = {
    "rejected": "planning",
    "skipped": "tool",
    "bad_arguments": "integration",
    "bad_output": "integration",
    "empty": "validator",
    "invalid": "validator",
}


@dataclass(frozen=True)
class Runner:
    model: Model
    web: Web | Pages
    folder: Path  # where the attachments are
    recording: Recording
    on_miss: Callable[[str], None]
    agent: str  # "planner" or "loop"
    review: bool
    memory: Memory | None
    warm_up: bool  # the memory learns, and gives no advice
    image_model: Model | None
    limits: Mapping[int, int]  # the steps allowed at each level

    def run(self, task: Task) -> Result:
        ticket = Ticket(ticket_id=task.task_id, body=str(task.asked))
        run, trace = Run(ticket_id=task.task_id, ticket=ticket), Trace(self.limits[task.level])
        gold, fault, started = task.final_answer, None, perf_counter()
        try:
            run.reply = self._answer(task, trace, run.usage)
        except GaveUp as error:
            run.outcome, run.reason, fault = "escalated", str(error), error.fault
        except ModelError as error:
            run.outcome, run.reason, fault = "error", str(error), "model"
        run.steps, run.calls = trace.steps, [_as_call(record) for record in trace.records]
        run.trajectory = [record.name for record in trace.records if record.step != "plan"]

        correct = not (fault or task.withheld) and is_correct(run.reply, gold)
        failures = []
        if fault or not (correct or task.withheld):
            actual = f"no answer. {run.reason}" if fault else run.reply
            check = f"{fault or blame(trace, gold)} error"
            failures = [Failure(check=check, expected=gold, actual=actual)]
        if self.memory and self.warm_up and not task.withheld and fault != "model":
            self.memory.learn(task.task_id, task.asked, task.level, trace, gold, correct)
        return Result(
            case_id=task.task_id,
            bucket=f"level {task.level}",
            passed=correct,
            failures=failures,
            not_checked=["the answer is withheld"] if task.withheld else [],
            seconds=perf_counter() - started,
            run=run,
        )

    def _answer(self, task: Task, trace: Trace, usage: list[Usage]) -> str:
        log, question = Log(self.recording, task.task_id, self.on_miss), task.asked
        model = replace(log.model(self.model), usage=usage)
        look = _looking(self.image_model, task.question) if self.image_model else None
        files = [self.folder / task.file_name] if task.file_name else []
        tools = [log.tool(tool) for tool in research_tools(self.web, files, look)]
        if task.file_name:  # tried first, so that neither agent gets the chance to guess
            read = call(tools, "read_file", json.dumps({"name": task.file_name}))
            if read.status != "ok" or not read.text:
                raise GaveUp("tool", read.text or f"Cannot read {task.file_name}: no text.")
        if self.agent == "loop":
            return react(question, tools, model, trace)
        advice = ""
        if self.memory and not self.warm_up:
            advice = log.value("memory", {}, partial(self.memory.recall, question))
        return Planner(question, tools, model, trace, advice, self.review).run()


def _as_call(record: Record) -> Call:
    arguments, text, ok = record.arguments[:2000], record.text[:2000], record.status == "ok"
    return Call(name=record.name, arguments=arguments, observation=text, ok=ok)


def blame(trace: Trace, gold: str) -> Fault:
    """For a wrong answer: the first thing that went wrong, or else whether it had been found."""
    if problem := next((r for r in trace.records if r.status != "ok"), None):
        return BLAME[problem.status]
    found = "\n".join(record.text for record in trace.records if record.step != "plan")
    seen = re.search(rf"(?<!\w){re.escape(gold)}(?!\w)", found, re.IGNORECASE)
    return "integration" if seen else "planning"


def _looking(model: Model, question: str) -> Callable[[bytes, str], str]:
    def look(image: bytes, kind: str) -> str:
        wish = f"Write out all text in this image, and describe what bears on: {question}"
        url = f"data:{kind};base64,{b64encode(image).decode()}"
        parts = [{"type": "text", "text": wish}, {"type": "image_url", "image_url": {"url": url}}]
        reply = model(messages=[{"role": "user", "content": parts}])
        return text_of(reply.choices[0].message.to_dict(warnings=False))

    return look
