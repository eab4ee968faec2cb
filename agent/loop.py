"""The ReAct loop: ask the model, run the tools it calls, show it what came back, ask again.

That is all an agent is. The model cannot run anything and remembers nothing, so one list of
messages is its whole memory, and afterwards that same list is the trace.

Left out on purpose: what the tools do, who may approve them, and how servers differ.
"""

import json
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

from tools.contracts import Observation, note

if TYPE_CHECKING:
    from openai.types.chat import ChatCompletion

Message = dict[str, Any]  # {"role": "system" | "user" | "assistant" | "tool", "content": ...}
Schema = dict[str, Any]  # a tool's name, description and arguments, as the model reads them

# The openai SDK's own call, with the model's name filled in:
#     ask = functools.partial(OpenAI().chat.completions.create, model="...")
Ask = Callable[..., "ChatCompletion"]

# Given a tool's name and its arguments as JSON text, carries the call out.
Execute = Callable[[str, str], Observation]

REPEATED = note("You just made this exact call. Use its result, try another call, or reply.")


@dataclass
class Finished:
    stop: Literal["reply", "hand_over", "step_limit"]
    messages: list[Message]  # after a reply, the last one is the reply
    steps: int


def step(ask: Ask, messages: list[Message], tools: list[Schema]) -> Message:
    """One model call. Its message holds either tool calls or a reply."""
    completion = ask(messages=messages, tools=tools)
    # to_dict() keeps every field the server sent: some models need their reasoning sent back.
    return completion.choices[0].message.to_dict(warnings=False)


def run(
    ask: Ask,
    messages: list[Message],
    tools: list[Schema],
    execute: Execute,
    max_steps: int = 8,
    watch: Callable[[Message], None] = lambda message: None,
) -> Finished:
    """Continue a conversation until the model replies, hands over or runs out of steps."""
    messages = list(messages)  # the caller's list stays as it was
    calls_made: dict[str, bool] = {}

    def add(message: Message) -> None:
        messages.append(message)
        watch(message)

    for steps in range(1, max_steps + 1):
        # Reason: the model reads everything so far and decides what comes next.
        message = step(ask, messages, tools)
        add(message)
        if not message.get("tool_calls"):
            return Finished("reply", messages, steps)

        # Act: the model only asked for these calls. It is our code that runs them.
        handed_over = False
        for call in message["tool_calls"]:
            name, arguments = call["function"]["name"], call["function"]["arguments"]
            if handed_over:
                observation = Observation(note("Not run: the conversation was handed over."))
            elif is_repeat(name, arguments, calls_made):
                observation = Observation(REPEATED)
            else:
                observation = execute(name, arguments)
                handed_over = observation.ends_run

            # Observe: every call gets exactly one answer, tied to it by the call's id.
            add({"role": "tool", "tool_call_id": call["id"], "content": observation.text})

        if handed_over:
            return Finished("hand_over", messages, steps)

    # A model can go round in circles for ever, and every step costs time and money.
    return Finished("step_limit", messages, max_steps)


def is_repeat(name: str, arguments: str, calls_made: dict[str, bool]) -> bool:
    """Was this call made before, with no new call since? `calls_made` says so for each call."""
    try:  # spacing and the order of keys do not make a call different
        call = name + json.dumps(json.loads(arguments), sort_keys=True)
    except (ValueError, RecursionError):
        call = name + arguments
    if call not in calls_made:  # after a new call, one that was refused may well work
        for earlier in calls_made:
            calls_made[earlier] = False
    repeated = calls_made.get(call, False)
    calls_made[call] = True
    return repeated
