"""The tools of an MCP server, for a domain.

The server is someone else's code, so what it says of itself decides nothing: a tool waits for
approval unless the domain lists it in `reads`, whatever its `readOnlyHint`. Nor does it know who
wrote the ticket: a tool is offered only if code fills that in, or the domain lists it in `shared`.
"""

import json
import logging
import re
from collections.abc import Collection, Mapping, Sequence
from functools import cache
from os import PathLike, fspath
from typing import Any, ClassVar, Self

from pydantic import ConfigDict, field_validator

from tools.contracts import Arguments, Tool, ToolError, note
from tools.files import InputError
from tools.proposal import Action
from tools.ticket import Ticket

try:
    from mcp import StdioServerParameters, types

    from support_extras.mcp._connection import Connection, NoAnswer
    from support_extras.mcp._schema import Json, Schema, Unusable, filled
except ModuleNotFoundError as error:
    raise InputError(
        f'MCP needs {error.name}. In the project\'s folder, run pip install -e ".[mcp]".'
    ) from None

__all__ = ["McpServer"]

_UNBOUND = (
    "nothing ties it to one customer. Give `bound` the argument that says whose data it is, "
    "or list the tools that hold no customer's data in `shared`"
)


class McpServer:
    """A server over stdio. It starts when first needed, and stops when Python does."""

    def __init__(
        self,
        name: str,
        command: Sequence[str | PathLike[str]],
        *,
        reads: Collection[str] = (),
        shared: Collection[str] = (),
        only: Collection[str] | None = None,
        prefix: str = "",
        env: Mapping[str, str] | None = None,
        cwd: str | PathLike[str] | None = None,
        timeout: float = 30,
    ) -> None:
        if not command or any(isinstance(words, str) for words in (command, reads, shared, only)):
            raise InputError(f"The MCP server {name!r} needs lists for its command and tool names.")
        program, *words = [fspath(word) for word in command]
        start = StdioServerParameters(
            command=program, args=words, env=dict(env or {}), cwd=fspath(cwd) if cwd else None
        )
        self.name, self._prefix = name, prefix
        self._reads, self._shared, self._only = reads, shared, only
        self._named = {*reads, *shared, *(only or ())}
        self._connection = Connection(name, start, timeout)
        self._left_out: set[str] = set()

        class McpCall(_Call):
            _owner = self

        self.action: type[Action] = McpCall  # for the domain's `actions`

    def tools(self, ticket: Ticket, bound: Mapping[str, Any] | None = None) -> list[Tool]:
        """`bound` holds arguments that code fills in, such as who is asking, and no model sees."""
        if not (bound or self._shared):
            raise InputError(f"The MCP server {self.name!r} cannot be used: {_UNBOUND}.")
        tools, bound, found = [], bound or {}, set[str]()
        for name, tool in self._offered().items():
            try:
                schema = _schema(json.dumps(tool.input_schema))
                if not (places := schema.places(bound)) and tool.name not in self._shared:
                    raise Unusable(_UNBOUND)
                tools.append(self._tool(name, tool, schema, ticket, bound))
                found |= {path[-1] for path in places}
            except Unusable as why:
                self._leave_out(tool.name, why)
        if unknown := bound.keys() - found:  # a slip would leave that argument to the model
            raise InputError(f"No tool of {self.name!r} has an argument {min(unknown)!r} to bind.")
        return tools

    def close(self) -> None:
        self._connection.close()

    def _offered(self) -> dict[str, types.Tool]:
        """The tools that the domain takes, under the names that the model reads."""
        listed, offered = self._connection.tools(), {}
        names = [tool.name for tool in listed]
        if unknown := self._named - set(names):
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

    def _leave_out(self, name: str, why: Unusable) -> None:
        """One tool's fault costs no others, unless the domain counts on it by name."""
        problem = f"The MCP tool {name} cannot be used: {why}."
        if name in self._named:
            raise InputError(problem)
        if name not in self._left_out:
            self._left_out.add(name)
            logging.getLogger(__name__).warning("warning: %s It is left out.", problem)

    def _tool(
        self, name: str, tool: types.Tool, schema: Schema, ticket: Ticket, bound: Mapping[str, Any]
    ) -> Tool:
        gated, places = tool.name not in self._reads, schema.places(bound)

        def run(given: Arguments) -> Any:
            # Strangers would share one account, and to some servers no user means every user.
            if not ticket.customer_id and any(bound[path[-1]] in ("", None) for path in places):
                raise ToolError("I cannot do that, since I do not know which account is yours.")
            arguments = filled(given.model_extra or {}, bound, places)
            if problems := schema.problems(arguments):
                raise ToolError(note(f"Bad arguments ({problems}). Call {name} again."))
            if not gated:
                return self._connection.call(tool.name, arguments)
            call = {"server": self.name, "tool": name, "arguments": arguments}
            return self.action.model_validate(call | {"customer_id": ticket.customer_id})

        shown, result = _arguments(json.dumps(schema.shown(bound))), self.action if gated else str
        return Tool(name, tool.description or "", shown, result, run, needs_approval=gated)


class _Call(Action):
    """The ledger holds names and arguments. The command comes from the domain's file alone."""

    _owner: ClassVar[McpServer]
    _unconfirmed: bool = False  # it was sent, and no answer came

    server: str
    tool: str
    arguments: Json
    customer_id: str  # whose ticket asked for it

    @field_validator("server")
    @classmethod
    def _its_own(cls, server: str) -> str:
        if server != cls._owner.name:
            raise ValueError(f"this action is for the server {cls._owner.name!r}")
        return server

    def check(self) -> str | None:
        """Also starts the server, so that one which will not start leaves this undecided."""
        if (tool := self._owner._offered().get(self.tool)) is None:
            return f"{self.server} no longer offers {self.tool}"
        try:
            problems = _schema(json.dumps(tool.input_schema)).problems(self.arguments)
        except Unusable as why:
            problems = str(why)
        return f"its arguments no longer fit: {problems}" if problems else None

    def perform(self, idempotency_key: str) -> str:
        if problem := self.check():  # a retry comes straight here
            raise ToolError(problem)
        name = self._owner._offered()[self.tool].name
        try:
            return self._owner._connection.call(name, self.arguments, idempotency_key)
        except NoAnswer as error:
            # MCP gives a server no way to know a repeat, so raising, which invites one, is unsafe.
            self._unconfirmed = True
            receipt = f"It may or may not have run, and is not sent again. Go and look. {error}"
            logging.getLogger(__name__).warning("%s: %r", idempotency_key, receipt)
            return receipt

    @property
    def done_status(self) -> str:  # type: ignore[override]
        return "unconfirmed" if self._unconfirmed else "done"

    def in_words(self) -> str:
        return re.sub("[_-]", " ", self.tool)

    def __str__(self) -> str:
        return "The request is now waiting for approval by our team."

    def tell_customer(self, fate: str, receipt: str) -> str:
        if self._unconfirmed:
            return f"We cannot confirm that your request ({self.in_words()}) went through."
        return super().tell_customer(fate, receipt)


@cache
def _schema(text: str) -> Schema:
    """Checking a schema is slow, and each ticket lists the tools again."""
    return Schema(json.loads(text))


@cache
def _arguments(schema: str) -> type[Arguments]:
    """A contract that shows the server's schema and takes any object. `run` checks the rest."""

    class Given(Arguments):
        model_config = ConfigDict(extra="allow")

        @classmethod
        def model_json_schema(cls, *_: Any, **__: Any) -> Json:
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
