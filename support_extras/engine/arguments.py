"""Which arguments make sense for a call now. Each tool's schema is narrowed to those.

- An id must come from this conversation. Otherwise the model copies one from the examples.
- It cannot make the same call twice in a turn.
- A change covers nothing that its dry run did not.
"""

import json
import re
from contextlib import suppress

from agent.model.seam import Json, text_of
from guardrails.claims import NOT_SENT

_MAX_IDS = 200
_WORD = r"[$#]?\w+(?:[-./@]\w+)*"  # ord_1004, A-7, #42, $12.50, jo@example.com
_NO_ID = r"\$.*|\d+\.\d+|\d\d?|(19|20)\d\d|\d+-day|\D*"  # prices, days, years, plain words


def calls_in(messages: list[Json]) -> list[Json]:
    return [call["function"] for message in messages for call in message.get("tool_calls") or []]


def could_be_an_id(word: str) -> bool:
    return not re.fullmatch(_NO_ID, word)


def within(schema: Json, checked: list[str]) -> Json:
    """With each list cut down to the things that the latest of these dry runs checked."""
    fields = dict(schema["properties"])
    for name, field in schema["properties"].items():
        with suppress(ValueError, LookupError, TypeError):
            if field.get("type") == "array" and (things := json.loads(checked[-1])[name]):
                things = list(dict.fromkeys(things))
                fields[name] = field | {"items": {"enum": things}, "checked": True}
    return schema | {"properties": fields}


def with_listed_numbers(schema: Json, question: str) -> Json:
    """For taking a request back. Where several wait, the tool asks which, so none is guessed."""
    numbers = sorted({int(n) for n in re.findall(r"number (\d{1,6})\b", question)})
    fields = {"number": {"enum": numbers}} if numbers else {}
    return schema | {"properties": fields, "required": list(fields)}


def only_ids_in(lines: list[str], steps: Json) -> Json:
    """The steps, with only the ids that these lines give, where they give any."""
    given = set(re.findall(_WORD, " ".join(lines).replace("#", "")))
    narrowed = {}
    for tool, schema in steps.items():
        narrowed[tool] = schema
        for name, field in schema.get("properties", {}).items():
            if _is_id(name) and (ids := [i for i in field.get("enum", []) if str(i) in given]):
                narrowed[tool] = schema | {
                    "properties": schema["properties"] | {name: {"enum": ids}}
                }
    return narrowed


def callable_now(request: Json, turn: list[Json]) -> Json:
    """Each tool that can be called now, with the schema of its possible arguments."""
    tools = {}
    for tool in (tool["function"] for tool in request["tools"]):
        schema = _with_known_ids(tool.get("parameters", {}), request["messages"])
        earlier = [call["arguments"] for call in calls_in(turn) if call["name"] == tool["name"]]
        if schema is not None and earlier:
            schema = _without_repeats(schema, earlier)
        if schema is not None:
            tools[tool["name"]] = schema
    return tools


def _is_id(name: str) -> bool:
    return re.search(r"(^|_)id$|[a-z]Id$", name) is not None


def id_names(tools: Json) -> list[str]:
    return [name for schema in tools.values() for name in schema["properties"] if _is_id(name)]


def _with_known_ids(schema: Json, messages: list[Json]) -> Json | None:
    """None if the tool needs an id, and nobody has given one."""
    fields = dict(schema.get("properties", {}))
    for name, field in schema.get("properties", {}).items():
        if not _is_id(name) or "enum" in field:
            continue
        kinds = [choice.get("type") for choice in field.get("anyOf", [field])]
        if "string" not in kinds and "integer" not in kinds:
            continue
        if ids := _ids(messages) if "string" in kinds else _whole_numbers(messages):
            fields[name] = {"enum": ids}
        elif name in schema.get("required", []):
            return None
        else:
            del fields[name]
    return schema | {"type": "object", "properties": fields}


def words_of(messages: list[Json], *roles: str) -> list[str]:
    """Newest first. An objection is left out: it quotes the very id that was made up."""
    texts = [text_of(message) for message in reversed(messages) if message["role"] in roles]
    return re.findall(_WORD, " ".join(text for text in texts if not text.startswith(NOT_SENT)))


def _ids(messages: list[Json]) -> list[str]:
    found = [w for w in words_of(messages, "user", "tool", "system") if could_be_an_id(w)]
    from_tools = words_of(messages, "tool")
    if not set(found) & set(from_tools):  # this domain's ids may be plain words, such as "pro"
        found += from_tools
    return list(dict.fromkeys(word.lstrip("#") for word in found))[:_MAX_IDS]


def _whole_numbers(messages: list[Json]) -> list[int]:
    words = [word.lstrip("#") for word in words_of(messages, "user", "tool", "system")]
    return list(dict.fromkeys(int(w) for w in words if w.isdecimal() and len(w) < 20))[:_MAX_IDS]


def _without_repeats(schema: Json, earlier: list[str]) -> Json | None:
    """A grammar cannot forbid one text among all texts, so free arguments get one repeat."""
    fields = schema["properties"]
    if not fields or len(earlier) > len(set(earlier)):
        return None
    [(name, field), *others] = fields.items()
    if others or "enum" not in field:
        return schema
    left = list(field["enum"])
    for arguments in earlier:
        with suppress(ValueError, LookupError, TypeError):
            left.remove(json.loads(arguments)[name])
    return schema | {"properties": {name: {"enum": left}}} if left else None
