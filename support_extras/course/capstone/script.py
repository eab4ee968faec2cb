"""A scripted model for contracts that it has never seen: it fits each call to the tool's schema."""

import json
import re
from dataclasses import dataclass
from typing import Any

from agent.model import Json, text_of

_WHO = r"customer|account|user"  # in the name of an argument that asks whom to act for


@dataclass(frozen=True)
class Want:
    """A call that the model means to make."""

    tool: str
    about: str | int = ""  # a bill's id or month, a reading, or some words
    customer_id: str = ""  # used only if the contract asks
    month: str = ""  # likewise
    raw: str | None = None  # arguments to send as they are, whatever the request allows


class Script:
    """A backend that makes these calls, one a step, and then replies.

    In the reply, {seen} stands for the last observation. Like a real server, it makes no call
    that the request rules out.
    """

    def __init__(self, *wants: Want, reply: str = "{seen}") -> None:
        self.wants, self.reply, self.steps = list(wants), reply, 0

    def __call__(self, request: Json) -> Json:
        self.steps += 1
        message = self._call(request) or self._reply(request)
        return {"choices": [{"message": {"role": "assistant"} | message}]}

    def _call(self, request: Json) -> Json | None:
        tools = offered(request) if request.get("tool_choice") != "none" else {}
        while self.wants:
            want = self.wants.pop(0)
            if (arguments := want.raw) is None:
                if want.tool not in tools:
                    continue
                schema = {"type": "object"} | tools[want.tool].get("parameters", {})
                arguments = json.dumps(_fit(want, "", schema, schema.get("$defs", {})))
            function = {"name": want.tool, "arguments": arguments}
            call = {"id": f"call{self.steps}", "type": "function", "function": function}
            return {"content": None, "tool_calls": [call]}
        return None

    def _reply(self, request: Json) -> Json:
        seen = [text_of(message) for message in request["messages"] if message["role"] == "tool"]
        return {"content": self.reply.replace("{seen}", seen[-1] if seen else "").strip() or None}


def offered(request: Json) -> Json:
    """Each tool that a request lists, by name."""
    return {tool["function"]["name"]: tool["function"] for tool in request.get("tools") or []}


def _fit(want: Want, name: str, schema: Json, definitions: Json) -> Any:
    """The value for one argument. A rule is never kept here: that is the program's job."""
    if "$ref" in schema:
        return _fit(want, name, definitions[schema["$ref"].rpartition("/")[2]], definitions)
    if "anyOf" in schema:
        return _fit(want, name, schema["anyOf"][0], definitions)
    if "enum" in schema:
        meant = (str(want.about).lower(), want.month.lower())
        return next((v for v in schema["enum"] if str(v).lower() in meant), schema["enum"][0])
    kind = schema.get("type")
    match kind[0] if isinstance(kind, list) else kind:
        case "object":
            return {
                key: _fit(want, key, field, definitions)
                for key, field in schema.get("properties", {}).items()
                if key in schema.get("required", []) or _worth_giving(want, key, field)
            }
        case "array":
            return [_fit(want, name, schema.get("items", {}), definitions)]
        case "boolean":
            return True
        case "integer" | "number":  # a reading, or else a count of days or of results
            return want.about if isinstance(want.about, int) else min(14, schema.get("maximum", 14))
    if re.search(_WHO, name, re.I):
        return want.customer_id
    return want.month if "month" in name.lower() and want.month else str(want.about)


def _worth_giving(want: Want, name: str, field: Json) -> bool:
    """An optional argument, as in a tool that takes either an id or a month."""
    return not field.get("default") and bool(want.about or re.search(_WHO, name, re.I))
