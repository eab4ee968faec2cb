"""One MCP server's process, behind plain calls. The SDK is async, so it runs in a thread."""

import atexit
import logging
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import ExitStack, asynccontextmanager, suppress
from math import inf
from tempfile import TemporaryFile
from threading import RLock
from typing import TextIO, TypeVar, cast

import anyio
from anyio.from_thread import start_blocking_portal
from mcp import Client, MCPError, StdioServerParameters, stdio_client, types
from mcp.shared.exceptions import ConnectionClosedError

from support_extras.mcp._output import cut, evened_out
from tools.contracts import ToolError

T = TypeVar("T")

# Servers print banners on their stdout. The SDK skips them, but with a traceback for each line.
for _logger in "mcp.client.stdio", "client":
    logging.getLogger(_logger).addFilter(
        lambda record: not str(record.msg).startswith(("Failed to parse", "Failed to validate"))
    )


class ServerError(Exception):
    """Nothing that a model could mend, so the ticket goes to a person."""


class NoAnswer(ServerError):
    """A call was sent, and nobody knows what became of it."""


class Connection:
    def __init__(self, name: str, start: StdioServerParameters, timeout: float) -> None:
        self.name, self.start, self.timeout = name, start, timeout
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

    def close(self) -> None:
        with self._lock, suppress(Exception):  # the SDK raises again what broke the connection
            atexit.unregister(self.close)
            running, self._running = self._running, None
            if running:
                running.close()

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
            ) as client:
                starting.deadline = inf
                yield client

    async def _list(self) -> list[types.Tool]:
        tools: dict[str, types.Tool] = {}
        cursor, seen = None, set[str | None]()
        while cursor not in seen:  # the last page gives None again
            seen.add(cursor)
            page = await self._client.list_tools(cursor=cursor)
            tools |= {tool.name: tool for tool in page.tools}
            cursor = page.next_cursor
        return list(tools.values())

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
        self.close()
        error = _cause(error)
        why = f"{self.timeout:g} seconds passed" if isinstance(error, TimeoutError) else str(error)
        said = f"The MCP server {self.name!r} {what}: {' '.join(why.split()):.300}."
        return f"{said} It wrote: {last}" if last else said


def _cause(error: BaseException) -> BaseException:
    return _cause(error.exceptions[0]) if isinstance(error, BaseExceptionGroup) else error
