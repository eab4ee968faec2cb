"""Messages to text and back: how a model that only continues text comes to call a tool.

A small model does far better continuing one `Thought: / Action: / Observation:` transcript than
taking chat turns.
"""

from hashlib import sha256

from agent.model.seam import Json, text_of
from support_extras.engine.grammar import endings, grammar_for


def fixed_prompt(request: Json) -> str:
    """The part that is the same for every ticket and step, so the engine reads it only once."""
    system = [text_of(m) for m in request["messages"] if m["role"] == "system"]
    tools = [
        f"- {f['name']}({', '.join(f['parameters'].get('properties', {}))}): "
        + _line(f.get("description", ""))
        for f in (tool["function"] for tool in request["tools"])
    ]
    examples = request.get("examples") or (
        "Format:\nUser: a message\nThought: what to do next\n"
        "Action: a tool and its JSON arguments\n"
        "Observation: the tool's result\nThought: what to do next\nReply: the answer to the user"
    )
    return "\n\n".join([*system, "Tools:\n" + "\n".join(tools), examples.strip(), "###"])


def render(request: Json) -> str:
    lines = [fixed_prompt(request)]
    waiting: dict[str, str] = {}  # each action is shown right before its observation
    for message in request["messages"]:
        role, text = message["role"], _line(text_of(message))
        if role == "user":
            lines.append(f"User: {text}")
        elif role == "tool":
            lines += [waiting.pop(message["tool_call_id"]), f"Observation: {text}"]
        elif role == "assistant":
            if thought := message.get("reasoning_content"):
                lines.append(f"Thought: {_line(thought)}")
            for call in message.get("tool_calls") or []:
                name, arguments = call["function"]["name"], call["function"]["arguments"]
                waiting[call["id"]] = f"Action: {name} {_line(arguments)}"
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
    return "" not in request.get("thoughts", {})


def _line(text: str) -> str:
    """On one line and with no control token, a ticket cannot pose as an observation."""
    return " ".join(text.split()).replace("<|", "< |")


def fingerprint(request: Json) -> str:
    """A hash of the transcript and the grammar. A change to either makes a recording stale."""
    read = render(request) + grammar_for(request) if request.get("tools") else ""
    read += "".join(endings(request).values())
    return sha256(read.encode()).hexdigest()[:16]
