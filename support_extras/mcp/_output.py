"""What a server sends: evened out for the SDK, and turned into text for the model."""

import json
from contextlib import suppress
from typing import Any

MAX_CHARACTERS = 20_000  # of a result's text, and of its structured content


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


def cut(text: str) -> str:
    more = len(text) - MAX_CHARACTERS
    return f"{text[:MAX_CHARACTERS]} [{more} more characters left out]" if more > 0 else text


def _text(blocks: list[dict[str, Any]], data: Any) -> str:
    texts = [*map(_block, blocks)]
    text = cut("\n".join(texts))
    if data is None or _repeats(data, texts) or _repeats(data, blocks):
        return text
    return f"{text}\n{cut(json.dumps(data, ensure_ascii=False))}".strip()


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
