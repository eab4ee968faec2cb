"""Servers differ in small ways. Each kind of difference is evened out here, so the loop sees one.

Whatever we do not understand is kept as it came: DeepSeek, Gemini and OpenRouter refuse the next
request unless their reasoning fields and signatures come back unchanged.
"""

import json
import re
from contextlib import suppress
from itertools import count
from typing import Any

from agent.model.seam import Json, ModelError, text_of
from agent.model.text import spoken

# Servers keep adding ways to break off, so it is the ways to finish that are listed.
_FINISHED = r"stop(_sequence)?|(tool|function)_(calls?|use)|eos(_token)?|end(_turn)?|completed?"


def clean_reply(reply: Json, request: Json) -> Json:
    choice = reply["choices"][0]
    message: Json = without_nulls(choice.get("message") or {}) | {"role": "assistant"}
    parts = message["content"] if isinstance(message.get("content"), list) else []
    for part in (message, *parts):
        if isinstance(part, dict) and (refusal := part.get("refusal")):
            raise ModelError(f"The model refused: {refusal}")
    why = choice.get("error") or choice.get("finish_reason") or "stop"
    if not re.fullmatch(_FINISHED, str(why), re.I):
        raise ModelError(f"The model's answer was cut off ({why}), so none of it was used.")
    if calls := message.pop("tool_calls", None):  # OpenAI refuses an empty list sent back
        earlier = (c for m in request["messages"] for c in m.get("tool_calls") or [])
        ids = {call["id"] for call in earlier}
        message["tool_calls"] = [_clean_call(call, ids) for call in calls]
    else:
        names = [tool["function"]["name"] for tool in request.get("tools", [])]
        message["content"] = spoken(text_of(message), names)
    about = {key: reply[key] for key in ("id", "model", "usage", "timings") if key in reply}
    return about | {"choices": [choice | {"message": message}]}


def clean_request(request: Json) -> Json:
    """Only the copy that goes out is changed. The trace keeps what was written."""
    messages: list[Json] = []
    for message in request["messages"]:
        if calls := message.get("tool_calls"):
            message = message | {"tool_calls": [_sendable(call) for call in calls]}

        # Mistral's and Gemma's templates want a reply between any two user messages. There is
        # none after a decision, an error or a hand-over.
        before = messages[-1] if messages and message["role"] == "user" else {}
        if before.get("role") == "user":
            message = message | {"content": _joined(messages.pop()["content"], message["content"])}
        elif before.get("role") == "tool":
            messages.append(_no_reply(messages))
        messages.append(message)
    return request | {"messages": messages}


def _sendable(call: Json) -> Json:
    """Ollama, llama.cpp and vLLM parse old calls again, so a broken one fails every request."""
    with suppress(ValueError, RecursionError):
        if isinstance(json.loads(call["function"]["arguments"]), dict):
            return call
    return call | {"function": call["function"] | {"arguments": "{}"}}


def _joined(first: Any, second: Any) -> Any:
    if isinstance(first, str) and isinstance(second, str):
        return f"{first}\n\n{second}"
    lists = [[{"type": "text", "text": c}] if isinstance(c, str) else c for c in (first, second)]
    return lists[0] + lists[1]


def _no_reply(messages: list[Json]) -> Json:
    reply = {"role": "assistant", "content": "(No reply was sent.)"}
    if any("reasoning_content" in message for message in messages):  # DeepSeek wants it on each
        reply["reasoning_content"] = ""
    return reply


def _clean_call(call: Json, ids: set[str]) -> Json:
    call_id = call.get("id")
    if not isinstance(call_id, str) or call_id in ("", "null") or call_id in ids:
        # Nine letters and digits, as Mistral requires.
        call_id = next(new for n in count(len(ids) + 1) if (new := f"call{n:05}") not in ids)
    ids.add(call_id)
    function = without_nulls(call["function"])
    function["name"] = str(function.get("name", ""))
    function["arguments"] = _json_text(function.get("arguments", ""))
    return without_nulls(call) | {"id": call_id, "type": "function", "function": function}


def _json_text(arguments: Any) -> str:
    """Arguments come as an object, empty, or encoded twice. Broken ones are never repaired."""
    if not isinstance(arguments, str):
        return json.dumps(arguments)
    if arguments.strip() in ("", "null"):
        return "{}"
    with suppress(ValueError, RecursionError):
        if isinstance(inner := json.loads(arguments), str):
            return inner.encode().decode()  # with half an emoji inside, it stays broken
    return arguments


def without_nulls(fields: Json) -> Json:
    """Groq and Mistral refuse a null that is sent back."""
    return {key: value for key, value in fields.items() if value is not None}
