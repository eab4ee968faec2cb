"""The plain loop on the same tools: the planner's fallback, and what it is measured against."""

import re
from collections.abc import Sequence
from typing import Any

from agent import loop
from agent.model import Model, text_of
from support_extras.planning.planner.executor import call
from support_extras.planning.planner.forms import Choices, examples, hints
from support_extras.planning.planner.reading import excerpt
from support_extras.planning.planner.trace import GaveUp, Question, Trace
from tools.contracts import Observation, Tool

PROMPT = """\
Answer the question with the tools, one fact at a time. Never guess a fact.
Reply with just the answer: a name, a number without units, a few words, or a list with commas."""
REPEATED = "You just made this exact call. Use its result, try another call, or reply."


def react(
    question: Question, tools: Sequence[Tool], model: Model, trace: Trace, notes: str = ""
) -> str:
    files = [question.file] if question.file else []
    only: Choices = {"reply": {}, "python": {"file": files, "numbers": []}}
    likely: Choices = {"search": {}, "fetch": {"url": question.urls}, "read_file": {"name": files}}
    only |= {name: slots for name, slots in likely.items() if name in question.likely_tools}

    def ask(messages: list[loop.Message], **request: Any) -> Any:
        trace.spend()
        messages = [_without_note(message) for message in messages]
        # A small model that has repeated itself once goes on doing so, until it is made to reply.
        stuck = text_of(messages[-1]) == REPEATED
        extra = hints(model, examples("loop"), tools, {"reply": {}} if stuck else only)
        return model(messages=messages, **request, **extra)

    def execute(name: str, arguments: str) -> Observation:
        record = call(tools, name, arguments)
        record.step = "loop"
        trace.records.append(record)
        return Observation(excerpt(record.text, question.text, model) or "Nothing came back.")

    messages = [
        {"role": "system", "content": PROMPT},
        {"role": "user", "content": f"{notes}{question}"},
    ]
    schemas = [tool.schema() for tool in tools]
    end = loop.run(ask, messages, schemas, execute, trace.max_steps - trace.steps)
    if end.stop != "reply":
        raise GaveUp("planning", f"No answer within {trace.max_steps} steps.")
    return re.split("(?i)final answer:", text_of(end.messages[-1]))[-1].strip()


def _without_note(message: loop.Message) -> loop.Message:
    """The loop marks its remark as not for the customer, and here there is no customer."""
    return message | {"content": REPEATED} if message.get("content") == loop.REPEATED else message
