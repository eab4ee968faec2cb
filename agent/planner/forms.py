"""Asking the model to fill in a form: a tool call that nothing runs, read for its arguments."""

from collections.abc import Sequence
from pathlib import Path

from agent import loop
from agent.model import Json, Model, text_of
from tools.contracts import Arguments, Tool


def form(name: str, description: str, slots: type[Arguments]) -> Tool:
    return Tool(name, description, slots, slots, lambda filled: filled)


def examples(name: str) -> str:
    return (Path(__file__).with_name("examples") / f"{name}.txt").read_text(encoding="utf-8")


def hints(model: Model, worked: str, allowed: Json) -> Json:
    """Only the embedded model gets worked examples and a narrowed choice; see agent/local/."""
    return {"examples": worked, "allowed": allowed, "max_tokens": 160} if model.embedded else {}


def choose(
    model: Model,
    prompt: str,
    text: str,
    forms: Sequence[Tool],
    worked: str = "",
    without: Sequence[str] = (),
) -> tuple[str, str]:
    """The chosen form's name and its arguments. If the model only talks, "" and what it said."""
    schemas = [form.schema() for form in forms]
    functions = [schema["function"] for schema in schemas]
    allowed = {f["name"]: f["parameters"] for f in functions if f["name"] not in without}
    messages = [{"role": "system", "content": prompt}, {"role": "user", "content": text}]
    extra = hints(model, worked, allowed)
    message = loop.step(lambda **request: model(**request, **extra), messages, schemas)
    for call in message.get("tool_calls") or []:
        return call["function"]["name"], call["function"]["arguments"]
    return "", text_of(message)
