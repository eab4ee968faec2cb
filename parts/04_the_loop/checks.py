from types import ModuleType
from typing import Any
from unittest.mock import patch

from support_extras.course.checking import expect, require
from support_extras.course.scripted import calls, says
from support_extras.course.stage import check_imports, new_run, play  # noqa: F401

Json = dict[str, Any]
REPLY = says("It has shipped.")
HAND_OVER = ("h", "escalate_to_human", {"text": "asked"})
GO_ROUND = "After the calls, go round and ask again. Return as soon as a message has no calls."


def check_reply(work: ModuleType) -> None:
    """Stage 1: a message with no tool calls is the reply, and ends the run.

    Use message.get("tool_calls"): the key may be missing, or hold an empty list.
    """
    no_calls: Json = {"tool_calls": []}
    for reply in REPLY, REPLY | no_calls:
        run, [sent], _ = _loop(work, reply)
        hint = "Pass tools=schemas(run.tools)."
        require(sent.get("tools") == work.SCHEMAS, "the tools", "none", hint)
        expect(run.reply, REPLY["content"], 'Put the message\'s "content" in run.reply.')
        expect(run.steps, 1, "Add 1 to run.steps each time that you ask the model.")
        expect(_roles(run.messages), ["system", "user", "assistant"], "add() the reply too.")


def check_reply_empty(work: ModuleType) -> None:
    """Stage 1: a message whose content is null or missing leaves an empty reply, and no crash.

    Real servers send both. Use message.get("content") or "".
    """
    for message in (
        {"role": "assistant", "content": None, "tool_calls": None},
        {"role": "assistant"},
    ):
        run, _, _ = _loop(work, message)
        require(isinstance(run.reply, str), f"run.reply to be text after {message}", run.reply)


def check_act_executes(work: ModuleType) -> None:
    """Stage 2: a call is executed once, and the model is asked again.

    Give `execute` the run, call["function"]["name"] and call["function"]["arguments"], as text.
    """
    run, _, executed = _loop(work, _lookups("a") | {"content": "One moment."}, REPLY, hint=GO_ROUND)
    expect(executed, [("order_lookup", '{"order_id": "a"}')])
    expect(run.reply, REPLY["content"], "Only a message with no tool calls is the reply.")


def check_act_remembers(work: ModuleType) -> None:
    """Stage 2: the second request holds the model's own message, and then the observation.

    Add the model's message first, and then one message with the role "tool" for each call.
    """
    wanted = _lookups("a") | {"reasoning_content": "I need the order."}
    sent = _loop(work, wanted, REPLY, hint=GO_ROUND)[1][1]["messages"]
    roles, right = _roles(sent), ["system", "user", "assistant", "tool"]
    for role, hint in [
        ("assistant", "The model remembers nothing. add(run, message) before you run its calls."),
        ("tool", 'The result never reached the model. add() a message with the role "tool".'),
    ]:
        require(role in roles, right, roles, hint)
    expect(roles, right)
    expect({key: sent[2].get(key) for key in wanted}, wanted, "Add the message just as it came.")
    expect(sent[3].get("tool_call_id"), "a", 'Set "tool_call_id" to the call\'s "id".')
    expect(sent[3].get("content"), 'Result of {"order_id": "a"}', "Send what `execute` returned.")


def check_act_several(work: ModuleType) -> None:
    """Stage 2: several calls in one message each get their own answer.

    Loop over message["tool_calls"], and add each answer inside that loop.
    """
    run, _, _ = _loop(work, _lookups("a", "b"), _lookups("c"), REPLY, hint=GO_ROUND)
    expect(_answered(run), ["a", "b", "c"])
    expect(run.steps, 3, "A step is one model call, however many tools it asks for.")


def check_limit(work: ModuleType) -> None:
    """Stage 3: the model is asked at most `max_steps` times, and then a person takes over.

    After the loop: run.reply = escalate_to_human(run, a reason).
    """
    hint = "Go round only while run.steps < max_steps."
    run, _, _ = _loop(work, _lookups("a"), _lookups("b"), max_steps=2, hint=hint)
    require(run.handed_over and run.reply, "a hand-over and a reply", repr(run.reply))
    run, _, _ = _loop(work, _lookups("a"), REPLY, max_steps=2, hint=hint)
    expect(run.handed_over, "", "A reply on the last step is still a reply: return at once.")
    _loop(work, max_steps=2, steps=2, hint="Count on from run.steps, which need not be 0.")


def check_handover(work: ModuleType) -> None:
    """Stage 4: once a person has the ticket, the model is not asked again, and the run ends well.

    Test run.handed_over in the loop's condition, beside the limit.
    """
    run, _, _ = _loop(work, calls(HAND_OVER))
    expect(run.handed_over, "asked", "Keep the reason: pass `run.handed_over or` your own.")
    require(run.reply, "a reply", "none", "Set run.reply to what escalate_to_human returns.")
    _loop(work, handed_over="from the start")


def check_handover_runs_nothing_more(work: ModuleType) -> None:
    """Stage 4: calls that follow a hand-over are answered, but not executed.

    Test run.handed_over before each call. Any text will do as the answer, such as "Not run."
    """
    run, _, executed = _loop(work, calls(HAND_OVER, ("r", "issue_refund", {})))
    expect([name for name, _ in executed], ["escalate_to_human"])
    expect(_answered(run), ["h", "r"], "Servers refuse a history in which a call has no answer.")


def check_answer(work: ModuleType) -> None:
    """`answer` begins the conversation, and runs your loop.

    Replace the body of `answer` with two calls: begin(run) and loop(run).
    """
    run = new_run(work)
    sent = play(lambda: work.answer(run), _lookups("ord_1003"), _lookups("ord_1004"), REPLY)
    expect((_roles(sent[0]["messages"]), run.reply), (["system", "user"], REPLY["content"]))


def check_answer_nulls(work: ModuleType) -> None:
    """A call may come with null for its content, and a reply with null for its calls.

    Most providers send just that. Treat a key that holds None like one that is missing.
    """
    run = new_run(work)
    run.quiet = False
    script = _lookups("ord_1003") | {"content": None}, REPLY | {"tool_calls": None}
    play(lambda: work.answer(run), *script)
    expect((run.calls, run.reply), (["order_lookup"], REPLY["content"]))


def check_answer_ends(work: ModuleType) -> None:
    """A model that never replies is stopped, with no limit given.

    The lesson's default is max_steps=8.
    """

    def ask(*_: object, **__: object) -> Json:
        require(run.steps < 50, "a hand-over after a few steps", "50 steps, and no end")
        return _lookups(f"order_{run.steps}")

    with patch.object(work, "ask", ask):
        work.answer(run := new_run(work))
    require(run.handed_over and run.reply, "a hand-over and a reply", repr(run.reply))


def _loop(
    work: ModuleType, *script: Json, max_steps: int = 0, hint: str = "", **fields: Any
) -> tuple[Any, list[Json], list[tuple[str, str]]]:
    run, executed = new_run(work).model_copy(update=fields), []

    def execute(run: Any, name: str, arguments: str) -> str:
        executed.append((name, arguments))
        if name == "escalate_to_human":
            run.handed_over = "asked"
        return f"Result of {arguments}"

    work.begin(run)
    loop, limit = work.loop, [max_steps] if max_steps else []
    with patch.object(work, "execute", execute):
        return run, play(lambda: loop(run, *limit), *script, hint=hint), executed


def _lookups(*ids: str) -> Json:
    return calls(*((id, "order_lookup", {"order_id": id}) for id in ids))


def _roles(messages: list[Json]) -> list[object]:
    return [message.get("role") for message in messages]


def _answered(run: Any) -> list[object]:
    return [m.get("tool_call_id") for m in run.messages if m.get("role") == "tool"]
