"""One MCP server's process, behind plain calls. The SDK is async, so it runs in a thread."""

import atexit
import logging
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import ExitStack, asynccontextmanager, suppress
from math import inf
from tempfile import TemporaryFile
from threading import RLock
from typing import Any, TextIO, TypeVar, cast

import anyio
from anyio.from_thread import start_blocking_portal
from mcp import Client, MCPError, StdioServerParameters, stdio_client, types
from mcp.shared.exceptions import ConnectionClosedError
from pydantic import ValidationError

from support_extras.mcp._output import ENCODING, Flood, cut, evened_out
from tools.contracts import ToolError

T = TypeVar("T")
MAX_PAGES = 1_000


class ServerError(Exception):
    """Nothing that a model could mend, so the ticket goes to a person."""


class NoAnswer(ServerError):
    """A call was sent, and nobody knows what became of it."""


class Connection:
    def __init__(self, name: str, start: StdioServerParameters, timeout: float) -> None:
        self.name, self.timeout = name, timeout
        self.start = start.model_copy(update={"encoding": ENCODING})
        self._junk = ""  # the first line on its stdout that was no message
        self._lock = RLock()  # one call at a time: stopping a hung server then hurts no other
        self._running: ExitStack | None = None

    def tools(self) -> list[types.Tool]:
        """Starts the server, or starts it again if it has died."""
        with self._lock:
            if self._running:
                with suppress(Exception):
                    return self._wait(self._list)
                self.close()
            try:
                self._open("auto")
                return self._wait(self._list)
            except Exception as error:
                failure = self._gave_up("did not start", error)
                # Servers on older SDKs die or fall silent when asked which versions they speak.
                if isinstance(_cause(error), ConnectionClosedError | TimeoutError):
                    with suppress(Exception):
                        self._open("legacy")
                        return self._wait(self._list)
                    self.close()
                raise ServerError(failure) from None

    def call(self, name: str, arguments: dict[str, object], key: str = "") -> str:
        meta = cast(types.RequestParamsMeta, {"idempotency_key": key}) if key else None
        with self._lock:
            self.tools()  # a server that died while idle must not look like one that died at this
            try:
                result = self._wait(lambda: self._client.call_tool(name, arguments, meta=meta))
            except Exception as error:
                if isinstance(error, MCPError) and not isinstance(error, ConnectionClosedError):
                    raise ToolError(cut(error.message)) from None
                raise NoAnswer(self._gave_up(f"did not answer {name}", error)) from None
        text = cast(types.TextContent, result.content[0]).text  # `evened_out` left only this
        if result.is_error:
            raise ToolError(text or "The tool failed, and gave no reason.")
        return text or "The tool returned nothing."

    def close(self) -> BaseException | None:
        """Returns what broke the connection, if the SDK kept that until now."""
        with self._lock:
            atexit.unregister(self.close)
            running, self._running = self._running, None
            try:
                if running:
                    running.close()
            except Exception as error:
                return _cause(error)
        return None

    def _open(self, mode: str) -> None:
        self._running = running = ExitStack()
        atexit.register(self.close)
        # A file, so that a server's log can neither fill a pipe nor write to our terminal.
        log = TemporaryFile("a+", encoding="utf-8", errors="replace")  # noqa: SIM115
        self._log = running.enter_context(log)
        self._portal = running.enter_context(start_blocking_portal())
        connected = self._portal.wrap_async_context_manager(self._connected(self._log, mode))
        self._client = running.enter_context(connected)

    @asynccontextmanager
    async def _connected(self, log: TextIO, mode: str) -> AsyncIterator[Client]:
        with anyio.fail_after(self.timeout) as starting:
            async with Client(
                stdio_client(self.start, log),
                mode=mode,
                cache=None,
                validate_tool_results=False,
                middleware=[evened_out],
                message_handler=self._note_junk,
            ) as client:
                starting.deadline = inf
                yield client

    async def _note_junk(self, message: Any) -> None:
        if isinstance(message, ValidationError) and not self._junk:
            line = str(message.errors()[0]["input"])
            if line.strip():
                self._junk = f"{line!r:.100}"
                logging.getLogger(__name__).warning(
                    "warning: The MCP server %r writes lines that are not MCP on its stdout, "
                    "such as %s. They are ignored.",
                    self.name,
                    self._junk,
                )

    async def _list(self) -> list[types.Tool]:
        tools: dict[str, types.Tool] = {}
        cursors: list[str | None] = [None]
        while len(cursors) <= MAX_PAGES:
            page = await self._client.list_tools(cursor=cursors[-1])
            tools |= {tool.name: tool for tool in page.tools}
            # "" is a cursor like any other, but some servers mean by it that there is no more.
            if page.next_cursor is None or (page.next_cursor == "" and "" in cursors):
                return list(tools.values())
            if page.next_cursor in cursors:
                raise ServerError(f"its list of tools repeats the cursor {page.next_cursor!r:.100}")
            cursors.append(page.next_cursor)
        raise ServerError(f"its list of tools is over the limit of {MAX_PAGES:,} pages")

    def _wait(self, request: Callable[[], Awaitable[T]]) -> T:
        future = self._portal.start_task_soon(request)
        try:
            return future.result(self.timeout)
        finally:
            future.cancel()

    def _gave_up(self, what: str, error: BaseException) -> str:
        """Stops the server, and says why, with the last line of its log."""
        self._log.seek(max(self._log.seek(0, 2) - 1000, 0))
        last = self._log.read().strip().rpartition("\n")[2]
        error = flood if isinstance(flood := self.close(), Flood) else _cause(error)
        why = f"{self.timeout:g} seconds passed" if isinstance(error, TimeoutError) else str(error)
        said = f"The MCP server {self.name!r} {what}: {' '.join(why.split()):.300}."
        return f"{said} It wrote: {last}" if last else said


def _cause(error: BaseException) -> BaseException:
    return _cause(error.exceptions[0]) if isinstance(error, BaseExceptionGroup) else error
