from types import ModuleType
from typing import Any

from agent.loop import Finished, Message
from support_extras.course.checking import expect, require
from support_extras.course.scripted import Script, calls, says
from tools.contracts import Observation

QUESTION = {"role": "user", "content": "Where is my order?"}
TOOLS = [{"type": "function", "function": {"name": "order_lookup"}}]
REPLY = says("It has shipped.")


def check_reply(work: ModuleType) -> None:
    """Stage 1: a message with no tool calls is the reply, and ends the run.

    add() the model's message, then return Finished("reply", messages, steps). Steps count from 1.
    """
    no_calls: Message = {"tool_calls": []}
    for reply in REPLY, REPLY | no_calls:
        end, _ = _run(work, Script(reply))
        expect((end.stop, end.steps), ("reply", 1))
        expect(end.messages, [QUESTION, reply])


def check_tool_call(work: ModuleType) -> None:
    """Stage 2: a call is executed, and the model is asked again with the result.

    Pass the arguments on as the text they are. The answer is a message with the role "tool", the
    call's id as "tool_call_id", and the observation's text as "content".
    """
    wanted = _lookups("a") | {"content": "One moment.", "reasoning_content": "I need the order."}
    ask = Script(wanted, REPLY)
    end, executed = _run(work, ask)
    expect(executed, [("order_lookup", '{"order_id": "a"}')])
    expect(len(ask.requests), 2, "After the calls, go round again and ask the model.")
    expect(ask.requests[1], {"messages": [QUESTION, wanted, _answer("a")], "tools": TOOLS})
    expect((end.stop, end.steps, end.messages[-1]), ("reply", 2, REPLY))


def check_several_calls(work: ModuleType) -> None:
    """Stage 2: several calls in one message each get their own answer.

    Loop over message["tool_calls"]. A step is one model call, however many tools it asks for.
    """
    end, _ = _run(work, Script(_lookups("a", "b"), _lookups("c"), REPLY))
    expect(_answers(end), [_answer("a"), _answer("b"), _answer("c")])
    expect(end.steps, 3)


def check_messages(work: ModuleType) -> None:
    """Stage 2: `watch` sees each new message, and the caller's list is left alone.

    Keep the starter's copy of the list, and put every new message in with add().
    """
    given = [QUESTION]
    seen: list[Message] = []
    work.run(Script(_lookups("a"), REPLY), given, TOOLS, _execute, 8, seen.append)
    expect(seen, [_lookups("a"), _answer("a"), REPLY])
    expect(given, [QUESTION])


def check_step_limit(work: ModuleType) -> None:
    """Stage 3: the model is asked at most `max_steps` times.

    Use `for steps in range(1, max_steps + 1)`, and after it return with the stop "step_limit".
    """
    end, _ = _run(work, Script(_lookups("a"), _lookups("b")), max_steps=2)
    expect((end.stop, end.steps), ("step_limit", 2))
    expect(_answers(end), [_answer("a"), _answer("b")])
    expect(_run(work, Script(_lookups("a"), REPLY), max_steps=2)[0].stop, "reply")
    expect(_run(work, Script(), max_steps=0)[0].stop, "step_limit")


def check_hand_over(work: ModuleType) -> None:
    """Stage 4: an observation with `ends_run` stops the run.

    Answer the call first. Then return with the stop "hand_over", without asking the model again.
    """
    end, _ = _run(work, Script(calls(("h", "escalate_to_human", {}))))
    expect((end.stop, end.steps), ("hand_over", 1))
    expect([answer.get("tool_call_id") for answer in _answers(end)], ["h"])


def check_nothing_after_hand_over(work: ModuleType) -> None:
    """Stage 4: calls that follow a hand-over are answered, but not executed.

    Servers refuse a history in which a call has no answer. Any text will do, such as "Not run."
    """
    both = calls(("h", "escalate_to_human", {}), ("r", "issue_refund", {}))
    end, executed = _run(work, Script(both))
    expect([name for name, _ in executed], ["escalate_to_human"])
    expect([answer.get("tool_call_id") for answer in _answers(end)], ["h", "r"])
    expect(end.stop, "hand_over")


def check_repeat(work: ModuleType) -> None:
    """Stage 5: the same call twice in a row is executed once.

    Call is_repeat(name, arguments, calls_made) once for each call. If so, answer with REPEATED.
    """
    again = calls(("again", "order_lookup", {"order_id": "a"}))
    end, executed = _run(work, Script(_lookups("a"), again, _lookups("b"), REPLY))
    expect([arguments for _, arguments in executed], ['{"order_id": "a"}', '{"order_id": "b"}'])
    expect([answer.get("tool_call_id") for answer in _answers(end)], ["a", "again", "b"])
    text = _answers(end)[1].get("content")
    require(text and isinstance(text, str), "some text as the answer to the repeat", repr(text))


def _run(work: ModuleType, ask: Script, **options: Any) -> tuple[Finished, list[tuple[str, str]]]:
    executed = []

    def execute(name: str, arguments: str) -> Observation:
        executed.append((name, arguments))
        return _execute(name, arguments)

    end = work.run(ask, [QUESTION], TOOLS, execute, **options)
    require(isinstance(end, Finished), "a Finished(stop, messages, steps)", repr(end))
    return end, executed


def _execute(name: str, arguments: str) -> Observation:
    return Observation(f"Result for {arguments}", ends_run=name == "escalate_to_human")


def _lookups(*ids: str) -> Message:
    return calls(*((id, "order_lookup", {"order_id": id}) for id in ids))


def _answer(id: str) -> Message:
    return {"role": "tool", "tool_call_id": id, "content": f'Result for {{"order_id": "{id}"}}'}


def _answers(end: Finished) -> list[Message]:
    return [message for message in end.messages if message.get("role") == "tool"]
