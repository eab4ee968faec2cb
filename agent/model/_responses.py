"""OpenAI's Responses API, translated to and from Chat Completions, which the loop speaks.

The server is asked to store nothing. Each answer's items ride along in its message, and all go
back in their order: that is how a model keeps its reasoning from one step to the next.
"""

from collections.abc import Iterator

from agent.model.seam import Json, text_of
from agent.model.wire import without_nulls

_ITEMS = "reasoning_details"  # where gateways, too, put what must go back unread


def to_responses(request: Json) -> Json:
    body: Json = {"store": False} | request
    body["input"] = [item for message in body.pop("messages") for item in _items(message)]
    if tools := body.get("tools"):  # left unsaid, `strict` makes every optional argument required
        body["tools"] = [{"type": "function", "strict": False} | t["function"] for t in tools]
    for name in ("max_tokens", "max_completion_tokens"):
        if name in body:
            body["max_output_tokens"] = body.pop(name)
    if "reasoning_effort" in body and "reasoning" not in body:
        body["reasoning"] = {"effort": body.pop("reasoning_effort")}
    return body


def from_responses(response: Json, body: Json) -> Json:
    items = [without_nulls(item) for item in response["output"]]
    calls = [
        {"id": i.get("call_id"), "function": {"name": i["name"], "arguments": i.get("arguments")}}
        for i in items
        if i["type"] == "function_call"
    ]
    # Commentary is the model's aside on its way to an answer, and is not for the customer.
    said = [i for i in items if i["type"] == "message"]
    said = [i for i in said if calls or i.get("phase") != "commentary"]
    # Some servers send a message again, whole or grown longer.
    texts = [_text([item], "output_text") or "" for item in said]
    texts = [t for n, t in enumerate(texts) if not any(u.startswith(t) for u in texts[n + 1 :])]
    thoughts = [i for i in items if i["type"] == "reasoning"]
    message = {
        "content": "\n".join(filter(None, texts)) or None,
        "refusal": _text(said, "refusal", "refusal"),
        "reasoning": _text(thoughts, "summary_text") or _text(thoughts, "reasoning_text"),
        "tool_calls": calls,
        _ITEMS: items,
    }
    used = response.get("usage") or {}
    usage = {
        "prompt_tokens": used.get("input_tokens"),
        "prompt_tokens_details": used.get("input_tokens_details"),
        "completion_tokens": used.get("output_tokens"),
    }
    why = (response.get("incomplete_details") or {}).get("reason") or response.get("status")
    if why in (None, "completed") and any(i.get("status") == "incomplete" for i in items):
        why = "incomplete"
    if (limit := body.get("max_output_tokens")) and used.get("output_tokens") == limit:
        why = "max_output_tokens"  # llama.cpp calls it completed
    return response | {"choices": [{"finish_reason": why, "message": message}], "usage": usage}


def _items(message: Json) -> Iterator[Json]:
    role, content, text = message["role"], message.get("content"), text_of(message)
    if role == "tool":
        yield {"type": "function_call_output", "call_id": message["tool_call_id"], "output": text}
        return
    # Calls are taken from the message and not from its items, since wire.py may have mended them.
    calls = (
        {"type": "function_call", "call_id": call["id"]} | call["function"]
        for call in message.get("tool_calls") or []
    )
    for item in message.get(_ITEMS, []):
        yield item | next(calls) if item["type"] == "function_call" else item
    if content and _ITEMS not in message:
        parts = role == "user" and isinstance(content, list) and list(map(_part, content))
        yield {"type": "message", "role": role, "content": parts or text}
    yield from calls


def _part(part: Json) -> Json:
    if image := part.get("image_url"):
        return {"type": "input_image", "image_url": image["url"], "detail": "auto"}
    return part | {"type": f"input_{part['type']}"}


def _text(items: list[Json], kind: str, field: str = "text") -> str | None:
    parts = (p for i in items for p in [*(i.get("summary") or []), *(i.get("content") or [])])
    return "\n".join(part[field] for part in parts if part["type"] == kind) or None
