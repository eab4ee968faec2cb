"""Part 4: the ReAct loop. Fill the gap, and run this after each stage: support-course check 4"""

from collections.abc import Callable

# `step` is what you wrote in part 1. In the demo, yours takes its place.
from agent.loop import (  # noqa: F401
    REPEATED,
    Ask,
    Execute,
    Finished,
    Message,
    Schema,
    is_repeat,
    step,
)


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
    calls_made: dict[str, int] = {}  # noqa: F841 (for is_repeat, in stage 5)

    def add(message: Message) -> None:
        messages.append(message)
        watch(message)

    # GAP: the lesson has the five stages. These are the parts:
    #   step(ask, messages, tools)            the model's next message
    #   message.get("tool_calls")             its calls, if it has any
    #   call["id"], call["function"]["name"], call["function"]["arguments"]
    #   execute(name, arguments)              an observation, with .text and .ends_run
    #   {"role": "tool", "tool_call_id": ..., "content": ...}
    #   Finished(stop, messages, steps)       stop is "reply", "step_limit" or "hand_over"
    raise NotImplementedError("write the loop")
