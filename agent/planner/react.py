"""The plain loop on the same tools: the planner's fallback, and what it is measured against."""

import re
from collections.abc import Sequence
from typing import Any

from agent import loop
from agent.model import Model, text_of
from agent.planner.executor import call
from agent.planner.forms import examples, hints
from agent.planner.reading import excerpt
from agent.planner.trace import GaveUp, Question, Trace
from tools.contracts import Observation, Tool

PROMPT = """\
Answer the question with the tools, one fact at a time. Never guess a fact.
Reply with just the answer: a name, a number without units, a few words, or a list with commas."""


def react(
    question: Question, tools: Sequence[Tool], model: Model, trace: Trace, notes: str = ""
) -> str:
    schemas = [tool.schema() for tool in tools]
    allowed = {s["function"]["name"]: s["function"]["parameters"] for s in schemas}
    for name, slot, values in ("fetch", "url", question.urls), ("read_file", "name", question.file):
        choices = [values] if isinstance(values, str) else values
        allowed[name] = {
            "type": "object",
            "properties": {slot: {"enum": choices}},
            "required": [slot],
        }
        if not values:
            del allowed[name]

    def ask(**request: Any) -> Any:
        trace.spend()
        return model(**request, **hints(model, examples("loop"), allowed | {"reply": {}}))

    def execute(name: str, arguments: str) -> Observation:
        record = call(tools, name, arguments)
        record.step = "loop"
        trace.records.append(record)
        return Observation(excerpt(record.text, question.text, model) or "Nothing came back.")

    messages = [
        {"role": "system", "content": PROMPT},
        {"role": "user", "content": f"{notes}{question}"},
    ]
    end = loop.run(ask, messages, schemas, execute, trace.max_steps - trace.steps)
    if end.stop != "reply":
        raise GaveUp("planning", f"No answer within {trace.max_steps} steps.")
    return re.split("(?i)final answer:", text_of(end.messages[-1]))[-1].strip()
