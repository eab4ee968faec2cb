from types import ModuleType

from agent.loop import Message
from support_extras.course.checking import expect, require
from support_extras.course.scripted import Script, calls, says

QUESTION = {"role": "user", "content": "Where is my order?"}
TOOLS = [{"type": "function", "function": {"name": "order_lookup"}}]


def check_request(work: ModuleType) -> None:
    """The model is sent the messages and the tools, once.

    `ask` takes keyword arguments only: ask(messages=..., tools=...).
    """
    ask = Script(says("Hello."))
    work.step(ask, [QUESTION], TOOLS)
    expect(ask.requests, [{"messages": [QUESTION], "tools": TOOLS}])


def check_reply(work: ModuleType) -> None:
    """The model's message comes back as a dictionary.

    The message is completion.choices[0].message. Return its to_dict(), not only its text.
    """
    _comes_back(work, says("It has shipped."))


def check_nothing_is_lost(work: ModuleType) -> None:
    """Every field of the message is kept.

    A message can hold more than text, and part 4 needs all of it. to_dict() keeps every field.
    """
    wanted = calls(("call_1", "order_lookup", {"order_id": "ord_1001"}))
    _comes_back(work, wanted | {"reasoning_content": "I will look it up."})


def check_list_is_untouched(work: ModuleType) -> None:
    """The caller's list of messages stays as it was.

    Return the new message and do not append it. What to remember is the caller's decision.
    """
    messages = [QUESTION]
    work.step(Script(says("Hello.")), messages, TOOLS)
    expect(messages, [QUESTION])


def _comes_back(work: ModuleType, sent: Message) -> None:
    message = work.step(Script(sent), [QUESTION], TOOLS)
    require(isinstance(message, dict), sent, f"{message!r}, which is not a dictionary")
    expect({key: value for key, value in message.items() if value is not None}, sent)
