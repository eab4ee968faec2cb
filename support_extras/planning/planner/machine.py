"""The planning agent, as a state machine. Each state is a method that names the next one.

plan -> check -> execute <-> validate -> done
check and validate go back to plan; plan may give way to the loop
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

from agent.model import Model
from support_extras.planning.planner.executor import execute
from support_extras.planning.planner.forms import choose, examples, form
from support_extras.planning.planner.plan import Step, check_plan, ready
from support_extras.planning.planner.react import react
from support_extras.planning.planner.reading import Value, reading_tools
from support_extras.planning.planner.templates import KINDS, build, fitting, numbered
from support_extras.planning.planner.trace import GaveUp, Question, Record, Trace
from support_extras.planning.planner.validator import validate
from tools.contracts import Arguments, Tool, ToolError, find_tool, parse_arguments

MAX_PLANS = 3
PROMPT = """\
Plan how to answer the question, by calling one tool. Do not answer it.
Split it into simple questions about one fact each. Write #1, #2 for earlier answers."""
REVIEW = "Will these steps answer the question? Call approve or reject."
VERDICTS = [form("approve", "They will.", Arguments), form("reject", "Say why not.", Value)]

State = Literal["plan", "check", "execute", "validate", "loop", "done"]


@dataclass
class Planner:
    """One question's run. `run` gives the answer, or raises GaveUp."""

    question: Question
    tools: Sequence[Tool]
    model: Model
    trace: Trace
    advice: str = ""  # from long-term memory
    review: bool = False

    plans: list[Record] = field(default_factory=list, init=False)
    steps: list[Step] = field(default_factory=list, init=False)
    outputs: dict[str, str] = field(default_factory=dict, init=False)
    wave: list[Record] = field(default_factory=list, init=False)
    answer: str = field(default="", init=False)

    def run(self) -> str:
        self.step_tools = [*self.tools, *reading_tools(self.model)]
        state: State = "plan"
        while state != "done":
            self.trace.states.append(state)
            state = getattr(self, f"_{state}")()
        return self.answer

    def _plan(self) -> State:
        if len(self.plans) == MAX_PLANS:
            return "loop"
        self.trace.spend()
        text = f"{self.advice}{self._notes(failures=True)}{self.question}"
        only = fitting(self.question)
        kind, slots = choose(self.model, PROMPT, text, KINDS, examples("plans"), only)
        self.plans.append(Record(kind, slots, "", step="plan"))
        self.trace.records.append(self.plans[-1])
        return "loop" if kind == "other" else "check"

    def _check(self) -> State:
        *earlier, plan = self.plans
        try:
            slots = parse_arguments(find_tool(KINDS, plan.name), plan.arguments)
        except ToolError as error:
            plan.status, plan.text = "rejected", str(error)
            return "plan"
        if any((plan.name, plan.arguments) == (old.name, old.arguments) for old in earlier):
            plan.status, plan.text = "rejected", "This plan has failed before."
            return "loop"
        self.steps, self.outputs = build(numbered(slots), self.question), {}
        plan.text = "\n".join(f"{s.id} {s.tool}: {s.description}" for s in self.steps)
        problem = check_plan(self.steps, [tool.name for tool in self.step_tools])
        if not problem and (plan.name == "file") != bool(self.question.file):
            problem = "Use the kind `file` when there is an attachment, and only then."
        if not problem and self.review:
            self.trace.spend()
            verdict, why = choose(self.model, REVIEW, f"{self.question}\n{plan.text}", VERDICTS)
            problem = f"The review rejected it: {why}" if verdict == "reject" else None
        if problem:
            plan.status, plan.text = "rejected", problem
        return "plan" if problem else "execute"

    def _execute(self) -> State:
        wave = ready(self.steps, self.outputs)
        self.wave = execute(wave, self.outputs, self.step_tools, self.model, self.trace)
        for record in self.wave:
            if record.status != "ok":  # the pre-check left no step that the answer can do without
                reason = f"{record.step} ({record.name}), which the answer needs: {record.text}"
                raise GaveUp("tool" if record.status == "skipped" else "integration", reason)
        return "validate"

    def _validate(self) -> State:
        for record in self.wave:
            if problem := validate(record):
                record.status, record.text = problem
            else:
                self.outputs[record.step] = record.text
        if any(record.status != "ok" for record in self.wave):
            return "plan"  # from the last good step: the trace keeps what went well
        if self.steps[-1].id not in self.outputs:
            return "execute"
        self.answer = self.outputs[self.steps[-1].id]
        return "done"

    def _loop(self) -> State:
        notes = self._notes(failures=False)
        self.answer = react(self.question, self.tools, self.model, self.trace, notes)
        return "done"

    def _notes(self, failures: bool) -> str:
        notes = ""
        for record in self.trace.recent:
            if record.status == "ok" and record.name == "extract":
                notes += f"[known: {record.description} {record.text}] "
            elif record.status != "ok" and failures:
                what = record.description or f"{record.name} {record.arguments[:500]}"
                notes += f"[failed: {what} {record.text}] "
        return notes
