"""Part 1: one model call. Fill the gap, then run: support-course check 1"""

from agent.loop import Ask, Message, Schema


def step(ask: Ask, messages: list[Message], tools: list[Schema]) -> Message:
    """Ask the model once, and return its message as a plain dictionary."""
    # GAP: call `ask` with the keyword arguments `messages` and `tools`. It returns a completion.
    # Take the message of the completion's first choice, and return its to_dict().
    raise NotImplementedError("ask the model")
