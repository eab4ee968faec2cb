"""A tool works, or is refused by name when it is defined."""

from collections.abc import Callable
from functools import partial

import pytest
from pydantic import RootModel

from tools.contracts import Arguments, Tool, ToolError, parse_arguments
from tools.files import InputError


class Folder(Arguments):
    name: str
    inside: list["Folder"] = []


class Question(Arguments):
    answers: list["Reply"]


class Reply(Arguments):
    follow_up: Question | None = None


class Callback(Arguments):
    then: Callable[[], None]


class Unfinished(Arguments):
    part: "Missing"  # noqa: F821


def tool(arguments=Folder, run=print):
    return Tool("tidy", "Tidy up.", arguments, str, run)


@pytest.mark.parametrize("arguments", [Folder, Question])
def test_a_recursive_model_is_an_object_whose_references_resolve(arguments):
    schema = tool(arguments).schema()["function"]["parameters"]
    assert schema["type"] == "object" and "$ref" not in schema
    assert list(schema["properties"]) == list(arguments.model_fields)
    assert schema["$defs"][arguments.__name__]["properties"] == schema["properties"]


def test_recursive_arguments_are_checked_at_every_depth():
    assert parse_arguments(tool(), '{"name": "a", "inside": [{"name": "b"}]}').inside[0].name == "b"
    with pytest.raises(ToolError, match=r"inside\.0\.name"):
        parse_arguments(tool(), '{"name": "a", "inside": [{"name": 1}]}')
    with pytest.raises(ToolError, match="Bad arguments"):
        parse_arguments(tool(), '{"name": "a", "inside": [' * 2000 + "]}" * 2000)


async def wait(arguments): ...


async def stream(arguments):
    yield


class Client:
    async def __call__(self, arguments): ...


@pytest.mark.parametrize("run", [wait, partial(wait), stream, Client(), Client().__call__])
def test_an_async_tool_is_refused(run):
    with pytest.raises(InputError, match="tidy is async"):
        tool(run=run)


@pytest.mark.parametrize("arguments", [Callback, Unfinished, RootModel[list[str]], dict])
def test_arguments_that_no_model_could_send_are_refused(arguments):
    with pytest.raises(InputError, match="tidy needs an Arguments class"):
        tool(arguments)
