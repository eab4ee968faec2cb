"""A tool's contract: what it takes, what it gives back, and whether a person must approve it.

The model sees only the schema and the observations, so both are written for it to read.
"""

from asyncio import CancelledError
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from inspect import isasyncgenfunction, iscoroutinefunction
from traceback import walk_tb
from typing import Any, NamedTuple

from pydantic import BaseModel, ConfigDict, PydanticUserError, ValidationError

from tools.files import InputError

# All that a domain's own code can raise, short of Ctrl-C. Even sys.exit() spoils only one ticket.
DOMAIN_ERRORS = (Exception, SystemExit, CancelledError)
NOTE = "(Note for the agent:"  # how text begins that is for the model, and not for the customer


class ToolError(Exception):
    """A call that cannot be carried out. The message tells the model what to do about it."""


class Arguments(BaseModel):
    """Strict, because by default pydantic takes `true` for 1 and ignores a misspelt key."""

    model_config = ConfigDict(extra="forbid", strict=True)


class Observation(NamedTuple):
    """What the model is told after a call."""

    text: str
    ends_run: bool = False


@dataclass(frozen=True)
class Tool:
    name: str
    description: str
    arguments: type[Arguments]
    result: type[Any]  # str, or a pydantic model. str() of a result is the observation
    run: Callable[[Any], Any]
    needs_approval: bool = False  # `run` only returns an Action, which the gate stores
    ends_run: bool = False  # the ticket goes to a person, with str(result) as the reason
    withdraws: bool = False  # set on `withdraw_request` alone

    def __post_init__(self) -> None:
        for function in (self.run, type(self.run).__call__):
            if iscoroutinefunction(function) or isasyncgenfunction(function):
                raise InputError(
                    f"The tool {self.name} is async, and the loop is not. "
                    "Give it a plain function, which may call asyncio.run."
                )
        try:
            _json(self.arguments)
        except (PydanticUserError, AttributeError, KeyError) as error:
            raise InputError(
                f"The tool {self.name} needs an Arguments class whose fields JSON can hold: {error}"
            ) from None

    @property
    def writes(self) -> bool:
        return self.needs_approval or self.ends_run or self.withdraws

    def call(self, arguments: BaseModel) -> Any:
        """Run it, and hold its result to the contract too."""
        result = self.run(arguments)
        if issubclass(self.result, BaseModel):
            return self.result.model_validate(result)
        if not isinstance(result, self.result):
            raise TypeError(f"expected a {self.result.__name__}, got a {type(result).__name__}")
        return result

    def schema(self) -> dict[str, Any]:
        """The tool as a Chat Completions request lists it."""
        function = {"name": self.name, "description": self.description}
        return {"type": "function", "function": function | {"parameters": _json(self.arguments)}}


def note(text: str) -> str:
    """Advice to the model, for the end of a tool's result. A reply that repeats it is stopped."""
    return f"{NOTE} {text})"


def find_tool(tools: Sequence[Tool], name: str) -> Tool:
    for tool in tools:
        if tool.name == name:
            return tool
    names = ", ".join(tool.name for tool in tools)
    raise ToolError(f"There is no tool named {name!r}. Use one of: {names}.")


def parse_arguments(tool: Tool, text: str) -> Arguments:
    """Check the model's JSON against the contract, or say how to fix it."""
    try:
        return tool.arguments.model_validate_json(text)
    except ValidationError as error:
        problems = "; ".join(
            f"{'.'.join(map(str, problem['loc'])) or 'arguments'}: {problem['msg']}"
            for problem in error.errors()[:5]
        )
        fields = ", ".join(tool.arguments.model_fields)
        raise ToolError(
            f"Bad arguments {text[:200]} ({problems}). "
            f"Call {tool.name} again with a JSON object that has these keys: {fields}."
        ) from None


def one_line(error: BaseException) -> str:
    """What a domain's code raised, and in which function, fit to be stored and shown."""
    places = [frame.f_code.co_name for frame, _ in walk_tb(error.__traceback__)]
    text = f"{type(error).__name__}: {' '.join(storable(error).split())}"[:1000]
    return f"{text} (in {places[-1]})" if places else text


def storable(value: object) -> str:
    return str(value).encode(errors="replace").decode()  # half an emoji cannot be written


@cache
def _json(arguments: type[Arguments]) -> dict[str, Any]:
    schema = arguments.model_json_schema()
    if name := schema.pop("$ref", None):  # a model that holds itself; servers want an object on top
        schema |= schema["$defs"][name.removeprefix("#/$defs/")]
    # pydantic's titles only repeat the names, and every request would pay for them.
    for part in (schema, *schema["properties"].values()):
        part.pop("title", None)
    return schema
