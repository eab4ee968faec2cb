"""Messages to text and back: how a model that only continues text comes to call a tool.

A small model does far better continuing one `Thought: / Action: / Observation:` transcript than
taking chat turns.
"""

import json
from hashlib import sha256
from pathlib import Path

from agent.model.seam import Json, text_of
from guardrails.withdrawal import WITHDRAW
from support_extras.engine import asides, judge
from support_extras.engine.grammar import NO_THOUGHT, as_line, endings, grammar_for, inlined
from support_extras.engine.rules import GREETING, with_rules

_EXAMPLES = Path(__file__).with_name("examples.txt").read_text(encoding="utf-8")
_FORMAT = (
    "Format:\nUser: a message\nThought: what to do next\nAction: a tool and its JSON arguments\n"
    "Observation: the tool's result\nThought: what to do next\nReply: the answer to the user"
)


def fixed_parts(request: Json) -> list[str]:
    """The text that is the same for every ticket and step, in parts that are each read only once.

    What changes least comes first, so an edit to a later part does not cost the earlier ones.
    """
    system = [text_of(m) for m in request["messages"] if m["role"] == "system"]
    first, system = (system[:1], system[1:]) if len(system) > 1 else ([], system)
    typed = "thoughts" in request or "roles" in request
    listed = [tool["function"] for tool in request["tools"]]
    if "roles" in request:  # this tool names the request that waits, and so is not fixed
        listed = [tool for tool in listed if tool["name"] != WITHDRAW]
    tools = "\n".join(["Tools:", *(_tool(tool, typed) for tool in listed)])
    own = (request.get("examples") or "").strip()

    ruled = "roles" in request and not request.get("allowed")
    if ruled and f"Thought: {GREETING}" not in own:  # its own examples do not show how to think
        first = [*first, f"{_EXAMPLES.strip()}\n\nNow the real desk, which has other tools."]
    elif not first:
        own = own or _FORMAT
    parts = [f"{text}\n\n" for text in first]
    return [*parts, "\n\n".join(filter(None, [*system, tools, own, "###"]))]


def _tool(tool: Json, typed: bool) -> str:
    schema = tool.get("parameters", {})
    arguments = _fields(inlined(schema)) if typed else ", ".join(schema.get("properties", {}))
    return f"- {tool['name']}({arguments}): {as_line(tool.get('description', ''))}"


def _fields(schema: Json) -> str:
    """As in: days: integer, minimum 1 - For how long; note?: string"""
    shown = []
    for name, field in schema.get("properties", {}).items():
        optional = "" if name in schema.get("required", []) else "?"
        about = f" - {field['description'].rstrip('.')}" if field.get("description") else ""
        shown.append(f"{name}{optional}: {_kind(field)}{about}")
    return as_line("; ".join(shown))


def _kind(field: Json) -> str:
    if "enum" in field or "const" in field:
        values = field.get("enum") or [field.get("const")]
        return " | ".join(json.dumps(value, ensure_ascii=False) for value in values)
    if choices := field.get("anyOf") or field.get("oneOf"):
        return " | ".join(map(_kind, choices))
    if "properties" in field:
        return f"{{{_fields(field)}}}"
    if isinstance(field.get("items"), dict):
        return f"list of {_kind(field['items'])}"
    limits = "format", "pattern", "minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum"
    notes = [f"{name} {field[name]}" for name in (*limits, "default") if name in field]
    return ", ".join([str(field.get("type", "any")), *notes])


def render(request: Json) -> str:
    lines = ["".join(fixed_parts(request))]
    waiting: dict[str, str] = {}  # each action is shown right before its observation
    for message in request["messages"]:
        role, text = message["role"], as_line(text_of(message))
        if role == "user":
            lines.append(f"User: {text}")
        elif role == "tool":
            lines += [waiting.pop(message["tool_call_id"]), f"Observation: {text}"]
        elif role == "assistant":
            if thought := message.get("reasoning_content"):
                lines.append(f"Thought: {as_line(thought)}")
            for call in message.get("tool_calls") or []:
                name, arguments = call["function"]["name"], call["function"]["arguments"]
                waiting[call["id"]] = f"Action: {name} {as_line(arguments)}"
            if not message.get("tool_calls"):
                lines.append(f"Reply: {text}")
    return "\n".join([*lines, "Thought:" if _thinks(request) else ""])


def parse(text: str, request: Json) -> Json:
    """The text that the model wrote under the grammar, as an ordinary assistant message."""
    thought, _, step = text.partition("\n") if _thinks(request) else ("", "", text)
    kind, _, rest = step.strip().partition(": ")
    message: Json = {"role": "assistant"}
    if _thinks(request):
        message["reasoning_content"] = thought.strip()
    if kind == "Reply":
        return message | {"content": rest}
    name, _, arguments = rest.partition(" ")
    number = sum(len(m.get("tool_calls") or []) for m in request["messages"]) + 1
    function = {"name": name, "arguments": arguments}
    call = {"id": f"call{number:05}", "type": "function", "function": function}
    return message | {"tool_calls": [call]}


def _thinks(request: Json) -> bool:
    return NO_THOUGHT not in request.get("thoughts", {})


def fingerprint(request: Json) -> str:
    """A hash of the transcript and the grammar. A change to either makes a recording stale."""
    request = with_rules(request)
    read = render(request) + grammar_for(request) if request.get("tools") else ""
    read += "".join(endings(request).values())
    if "roles" in request:
        read += str(asides.QUESTIONS)
    if judge.is_asked(request):
        read = "".join([*judge.parts(request), judge.KIND_OF_REPLY, judge.grammar(request)])
    return sha256(read.encode()).hexdigest()[:16]
