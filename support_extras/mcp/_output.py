"""What a server writes: kept within bounds, evened out for the SDK, and turned into text."""

import codecs
import json
import logging
from contextlib import suppress
from encodings import utf_8
from typing import Any

MAX_CHARACTERS = 20_000  # of a result, as the model reads it
MAX_LINE_BYTES, MAX_JUNK_LINES = 20_000_000, 10_000
ENCODING = "mcp_bounded_utf_8"


class Flood(Exception):
    """A server's stdout is past a limit."""


class _Bounded(utf_8.IncrementalDecoder):
    """The SDK keeps a line of any length, and a decoder is the only code of ours that it asks."""

    _line = _junk = 0

    def decode(self, input: Any, final: bool = False) -> str:
        self._line = 0 if b"\n" in input else self._line + len(input)
        self._junk = 0 if b'"jsonrpc"' in input else self._junk + input.count(b"\n")
        if self._line > MAX_LINE_BYTES:
            raise Flood(f"a line on its stdout is over the limit of {MAX_LINE_BYTES:,} bytes")
        if self._junk > MAX_JUNK_LINES:
            raise Flood(f"over {MAX_JUNK_LINES:,} lines in a row on its stdout are not MCP")
        return super().decode(input, final)


_CODEC = codecs.CodecInfo(codecs.utf_8_encode, utf_8.decode, incrementaldecoder=_Bounded)
codecs.register(lambda name: _CODEC if name == ENCODING else None)

# The SDK prints a traceback for each line or notification that it cannot read. We say it once.
for _logger in "mcp.client.stdio", "client":
    logging.getLogger(_logger).addFilter(
        lambda record: not str(record.msg).startswith(("Failed to parse", "Failed to validate"))
    )


async def evened_out(message: Any, call_next: Any) -> Any:
    """Middleware. For one odd tool or block, the SDK would refuse a whole list or result."""
    result = await call_next(message)
    if message.method == "tools/list":
        for tool in result.get("tools", []):
            tool["inputSchema"] = (tool.get("inputSchema") or {}) | {"type": "object"}
            tool.pop("outputSchema", None)  # which nothing here reads
    elif message.method == "tools/call" and result.get("resultType", "complete") == "complete":
        text = _text(result.get("content") or [], result.pop("structuredContent", None))
        result["content"] = [{"type": "text", "text": text}]
    return result


def cut(text: str, limit: int = MAX_CHARACTERS) -> str:
    more = len(text) - limit
    return f"{text[:limit]} [{more} more characters left out]" if more > 0 else text


def _text(blocks: list[dict[str, Any]], data: Any) -> str:
    texts = [*map(_block, blocks)]
    text = "\n".join(texts)
    if data is None or _repeats(data, texts) or _repeats(data, blocks):
        return cut(text)
    rest = json.dumps(data, ensure_ascii=False)
    text = cut(text, max(MAX_CHARACTERS - len(rest), MAX_CHARACTERS // 2))  # each gets its share
    return f"{text}\n{cut(rest, max(MAX_CHARACTERS - len(text), MAX_CHARACTERS // 2))}".strip()


def _block(block: dict[str, Any]) -> str:
    match block:
        case {"text": str(text)} | {"resource": {"text": str(text)}}:
            return text
        case {"type": "resource_link", "uri": uri}:
            return f"[a link to {uri}]"
    return f"[{block.get('type')} left out: it is not text]"


def _repeats(data: Any, said: list[Any]) -> bool:
    """Servers are asked to send structured content as text too. SDKs wrap what is no object."""
    values = list(said)
    for n, text in enumerate(said):
        with suppress(ValueError, TypeError, RecursionError):
            values[n] = json.loads(text)
    forms = [said, values, *said, *values]
    return any(data in (form, {"result": form}, {"content": form}) for form in forms)
