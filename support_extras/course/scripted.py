"""The messages of a scripted model."""

import json
from typing import Any

from agent.loop import Message


def says(text: str) -> Message:
    return {"role": "assistant", "content": text}


def calls(*wanted: tuple[str, str, dict[str, Any]]) -> Message:
    """A message that asks for tool calls, each given as its id, name and arguments."""
    tool_calls = [
        {"id": id, "type": "function", "function": {"name": name, "arguments": json.dumps(values)}}
        for id, name, values in wanted
    ]
    return {"role": "assistant", "tool_calls": tool_calls}
