"""Run one task on either agent, grade it, and say whose fault a failure was."""

import json
import re
from base64 import b64encode
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from time import perf_counter

from agent.model import Model, ModelError, text_of
from agent.model.recording import Recording, refuse_miss
from agent.run import Run, Usage
from eval.checks import Failure
from eval.runner import Result
from guardrails.gate import Call
from support_extras.planning.gaia.log import Log
from support_extras.planning.gaia.scorer import is_correct
from support_extras.planning.gaia.tasks import MAX_STEPS, Task
from support_extras.planning.planner.executor import call
from support_extras.planning.planner.machine import Planner
from support_extras.planning.planner.memory import Memory
from support_extras.planning.planner.react import react
from support_extras.planning.planner.trace import Fault, GaveUp, Trace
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
    on_miss: Callable[[str], None] = refuse_miss
    planner: Callable[..., Planner] | None = Planner  # None for the plain loop
    recall: Callable[..., str] | None = None
    learner: Memory | None = None
    image_model: Model | None = None
    limits: Mapping[int, int] | None = None  # the steps allowed at each level, if not MAX_STEPS

    def run(self, task: Task) -> tuple[Result, Trace]:
        log, usage = Log(self.recording, task.task_id, self.on_miss), list[Usage]()
        model, question = replace(log.model(self.model), usage=usage), task.asked
        look = _looking(self.image_model, task.question) if self.image_model else None
        files = [self.folder / task.file_name] if task.file_name else []
        tools = [log.tool(tool) for tool in research_tools(self.web, files, look)]
        trace = Trace((self.limits or MAX_STEPS)[task.level])
        answer, gave_up, started = "", None, perf_counter()
        try:
            if task.file_name:  # tried first, so that neither agent gets the chance to guess
                read = call(tools, "read_file", json.dumps({"name": task.file_name}))
                if read.status != "ok" or not read.text:
                    raise GaveUp("tool", read.text or f"Cannot read {task.file_name}: no text.")
            if self.planner:
                recall = self.recall
                advice = log.value("memory", {}, lambda: recall(question)) if recall else ""
                answer = self.planner(question, tools, model, trace, advice).run()
            else:
                answer = react(question, tools, model, trace)
        except GaveUp as error:
            gave_up = error
        except ModelError as error:
            gave_up = GaveUp("model", str(error))

        gold, failures = task.final_answer, []
        correct = not (gave_up or task.withheld) and is_correct(answer, gold)
        if gave_up or not (correct or task.withheld):
            fault = gave_up.fault if gave_up else blame(trace, gold)
            actual = f"no answer. {gave_up}" if gave_up else answer
            failures = [Failure(check=f"{fault} error", expected=gold, actual=actual)]
        broke = bool(gave_up and gave_up.fault == "model")
        if self.learner and not (task.withheld or broke):
            self.learner.learn(task.task_id, question, task.level, trace, gold, correct)
        calls = [
            Call(
                name=r.name,
                arguments=r.arguments[:2000],
                observation=r.text[:2000],
                ok=r.status == "ok",
            )
            for r in trace.records
        ]
        run = Run(
            ticket_id=task.task_id,
            ticket=Ticket(ticket_id=task.task_id, body=str(question)),
            reply=answer,
            outcome="error" if broke else "escalated" if gave_up else "resolved",
            reason=str(gave_up) if gave_up else None,
            steps=trace.steps,
            usage=usage,
            calls=calls,
            trajectory=[r.name for r in trace.records if r.step != "plan"],
        )
        return Result(
            case_id=task.task_id,
            bucket=f"level {task.level}",
            passed=correct,
            failures=failures,
            not_checked=["the answer is withheld"] if task.withheld else [],
            seconds=perf_counter() - started,
            run=run,
        ), trace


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
