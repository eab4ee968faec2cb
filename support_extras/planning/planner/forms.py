"""Asking the model to fill in a form: a tool call that nothing runs, read for its arguments."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from agent import loop
from agent.model import Json, Model, text_of
from tools.contracts import Arguments, Tool

# The calls that make sense now. For each, any slots that may take only certain values.
Choices = dict[str, dict[str, list[Any]]]


def form(name: str, description: str, slots: type[Arguments]) -> Tool:
    return Tool(name, description, slots, slots, lambda filled: filled)


def examples(name: str) -> str:
    return (Path(__file__).with_name("examples") / f"{name}.txt").read_text(encoding="utf-8")


def hints(model: Model, worked: str, tools: Sequence[Tool], only: Choices) -> Json:
    """Only the embedded model gets worked examples and a narrowed choice."""
    allowed: Json = {"reply": {}} if "reply" in only else {}
    for tool in (tool for tool in tools if tool.name in only):
        schema, fixed = tool.schema()["function"]["parameters"], only[tool.name]
        slots = schema["properties"] | {slot: {"enum": values} for slot, values in fixed.items()}
        slots = {slot: kind for slot, kind in slots.items() if kind != {"enum": []}}
        allowed[tool.name] = schema | {"properties": slots}
    return {"examples": worked, "allowed": allowed, "max_tokens": 160} if model.embedded else {}


def choose(
    model: Model,
    prompt: str,
    text: str,
    forms: Sequence[Tool],
    worked: str = "",
    only: Choices | None = None,
) -> tuple[str, str]:
    """The chosen form's name and its arguments. If the model only talks, "" and what it said."""
    messages = [{"role": "system", "content": prompt}, {"role": "user", "content": text}]
    extra = hints(model, worked, forms, only or {form.name: {} for form in forms})
    schemas = [form.schema() for form in forms]
    message = loop.step(lambda **request: model(**request, **extra), messages, schemas)
    for call in message.get("tool_calls") or []:
        return call["function"]["name"], call["function"]["arguments"]
    return "", text_of(message)
