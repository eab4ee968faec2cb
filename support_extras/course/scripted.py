"""Scripted stand-ins for a model and an agent."""

import json
from copy import deepcopy
from typing import Any

from openai.types.chat import ChatCompletion

from agent.loop import Message
from agent.run import Agent, Answer
from guardrails.gate import Gate
from support_extras.course.checking import require
from tools.ticket import Ticket


class Script:
    """An `ask` that gives these messages in turn, and keeps the requests it was sent."""

    def __init__(self, *messages: Message) -> None:
        self.messages = messages
        self.requests: list[dict[str, Any]] = []

    def __call__(self, **request: Any) -> Any:
        self.requests.append(deepcopy(request))
        asked, allowed = len(self.requests), len(self.messages)
        require(asked <= allowed, f"the model to be asked {allowed} time(s)", "it was asked again")
        return ChatCompletion.construct(choices=[{"message": deepcopy(self.messages[asked - 1])}])


def says(text: str) -> Message:
    return {"role": "assistant", "content": text}


def calls(*wanted: tuple[str, str, dict[str, Any]]) -> Message:
    """A message that asks for tool calls, each given as its id, name and arguments."""
    tool_calls = [
        {"id": id, "type": "function", "function": {"name": name, "arguments": json.dumps(values)}}
        for id, name, values in wanted
    ]
    return {"role": "assistant", "tool_calls": tool_calls}


def acts(reply: str, *steps: tuple[str, Any]) -> Agent:
    """An agent that makes these calls, one a step, and then gives this reply to any ticket."""

    def agent(ticket: Ticket, gate: Gate) -> Answer:
        for name, values in steps:
            gate.execute(name, json.dumps(values))
        return Answer(reply=reply, steps=len(steps) + 1)

    return agent
