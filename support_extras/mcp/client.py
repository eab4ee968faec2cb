"""The tools of an MCP server, for a domain. Nothing else imports this file.

The server is someone else's code, so what it says of itself decides nothing: a tool waits for
approval unless the domain lists it in `reads`, whatever its `readOnlyHint`.
"""

import json
import logging
import re
from collections.abc import Collection, Mapping, Sequence
from functools import cache, partial
from os import PathLike, fspath
from typing import Any, ClassVar, Self

from pydantic import BaseModel, ConfigDict

from tools.contracts import Arguments, Tool, ToolError
from tools.files import InputError
from tools.proposal import Action, StoredAction
from tools.ticket import Ticket

try:
    from jsonschema import SchemaError, validators
    from mcp import StdioServerParameters, types
    from referencing import Registry

    from support_extras.mcp._connection import Connection, NoAnswer
except ModuleNotFoundError as error:
    raise InputError(
        f'MCP needs {error.name}. In the project\'s folder, run pip install -e ".[mcp]".'
    ) from None

__all__ = ["McpServer"]

_Json = dict[str, Any]


class McpServer:
    """A server over stdio. It starts when first needed, and stops when Python does."""

    def __init__(
        self,
        name: str,
        command: Sequence[str | PathLike[str]],
        *,
        reads: Collection[str] = (),
        only: Collection[str] | None = None,
        prefix: str = "",
        env: Mapping[str, str] | None = None,
        cwd: str | PathLike[str] | None = None,
        timeout: float = 30,
    ) -> None:
        if not command or any(isinstance(words, str) for words in (command, reads, only)):
            raise InputError(f"The MCP server {name!r} needs lists for command, reads and only.")
        program, *words = [fspath(word) for word in command]
        start = StdioServerParameters(
            command=program, args=words, env=dict(env or {}), cwd=fspath(cwd) if cwd else None
        )
        self.name, self._reads, self._only, self._prefix = name, reads, only, prefix
        self._connection = Connection(name, start, timeout)

        class McpCall(_Call):
            _owner = self

        self.action: type[Action] = McpCall  # for the domain's `actions`

    def tools(self, ticket: Ticket, bound: Mapping[str, Any] | None = None) -> list[Tool]:
        """`bound` holds arguments that code fills in, such as who is asking, and no model sees."""
        offered, bound = self._offered(), bound or {}
        known = {key for tool in offered.values() for key in _fields(tool)}
        if unknown := bound.keys() - known:  # a slip would leave that argument to the model
            raise InputError(f"No tool of {self.name!r} has an argument {min(unknown)!r} to bind.")
        return [self._tool(name, tool, ticket, bound) for name, tool in offered.items()]

    def close(self) -> None:
        self._connection.close()

    def _offered(self) -> dict[str, types.Tool]:
        """The tools that the domain takes, under the names that the model reads."""
        listed, offered = self._connection.tools(), {}
        names = [tool.name for tool in listed]
        if unknown := {*self._reads, *(self._only or ())} - set(names):
            raise InputError(
                f"The MCP server {self.name!r} has no tool {min(unknown)!r}. "
                f"It has: {', '.join(names)}."
            )
        for tool in (t for t in listed if self._only is None or t.name in self._only):
            name = re.sub(r"[^a-zA-Z0-9_-]", "_", self._prefix + tool.name)[:64]  # a model's limits
            if name in offered:
                raise InputError(f"Two tools of {self.name!r} would be {name}. Pick with `only`.")
            offered[name] = tool
        return offered

    def _tool(self, name: str, tool: types.Tool, ticket: Ticket, bound: Mapping[str, Any]) -> Tool:
        fixed = {key: value for key, value in bound.items() if key in _fields(tool)}
        gated, validator = tool.name not in self._reads, _validator(tool)

        def run(given: Arguments) -> BaseModel:
            arguments = dict(sorted(((given.model_extra or {}) | fixed).items()))
            if problems := _problems(validator, arguments):
                raise ToolError(f"Bad arguments ({problems}). Call {name} again.")
            if not gated:
                return _Text(text=self._connection.call(tool.name, arguments))
            call = {"server": self.name, "tool": name, "arguments": arguments}
            return self.action.model_validate(call | {"customer_id": ticket.customer_id})

        shown = tool.input_schema | {
            "properties": {k: v for k, v in _fields(tool).items() if k not in fixed},
            "required": [k for k in tool.input_schema.get("required", []) if k not in fixed],
        }
        described = partial(Tool, name, tool.description or "", _arguments(json.dumps(shown)))
        return described(self.action if gated else _Text, run, needs_approval=gated)


class _Text(BaseModel):
    text: str

    def __str__(self) -> str:
        return self.text


class _Call(Action):
    """The ledger holds names and arguments. The command comes from the domain's file alone."""

    _owner: ClassVar[McpServer]

    server: str
    tool: str
    arguments: _Json
    customer_id: str  # whose ticket asked for it

    def check(self) -> str | None:
        """Also starts the server, so that one which will not start leaves this undecided."""
        if (tool := self._owner._offered().get(self.tool)) is None:
            return f"{self.server} no longer offers {self.tool}"
        problems = _problems(_validator(tool), self.arguments)
        return f"its arguments no longer fit: {problems}" if problems else None

    def perform(self, idempotency_key: str) -> str:
        if problem := self.check():  # a retry comes straight here
            raise ToolError(problem)
        name = self._owner._offered()[self.tool].name
        try:
            return self._owner._connection.call(name, self.arguments, idempotency_key)
        except NoAnswer as error:
            # MCP gives a server no way to know a repeat, so raising, which invites one, is unsafe.
            receipt = f"Sent, but it may or may not have run. It is not sent again. {error}"
            logging.getLogger(__name__).warning("%s: %r", idempotency_key, receipt)
            return receipt

    def __str__(self) -> str:
        return "The request is now waiting for approval by our team."

    @classmethod
    def _restored(cls, proposal: StoredAction) -> Self | None:
        mine = proposal.details.get("server") == cls._owner.name
        return super()._restored(proposal) if mine else None


def _fields(tool: types.Tool) -> _Json:
    fields = tool.input_schema.get("properties", {}).items()
    return {key: value if isinstance(value, dict) else {} for key, value in fields}  # or `true`


def _validator(tool: types.Tool) -> Any:
    # JSON Schema lets a misspelt key through unless told otherwise.
    strict = {"unevaluatedProperties": False} if "properties" in tool.input_schema else {}
    kind = validators.validator_for(tool.input_schema)
    try:
        kind.check_schema(tool.input_schema)
    except SchemaError as error:
        raise InputError(f"The MCP tool {tool.name} has a bad schema: {error.message}") from None
    return kind(strict | tool.input_schema, registry=Registry())  # so that no `$ref` is fetched


def _problems(validator: Any, arguments: _Json) -> str:
    found = [f"{e.json_path}: {e.message}"[:200] for e in validator.iter_errors(arguments)]
    return "; ".join(found[:5])


@cache
def _arguments(schema: str) -> type[Arguments]:
    """A contract that shows the server's schema and takes any object. `run` checks the rest."""

    class Given(Arguments):
        model_config = ConfigDict(extra="allow")

        @classmethod
        def model_json_schema(cls, *_: Any, **__: Any) -> _Json:
            return dict(json.loads(schema))

        @classmethod
        def model_validate_json(cls, json_data: Any, **_: Any) -> Self:
            try:
                given = super().model_validate_json(json_data)
                json.dumps(given.model_extra, allow_nan=False)
            except ValueError:
                raise ToolError("Bad arguments. Call it again with a JSON object.") from None
            return given

    return Given
