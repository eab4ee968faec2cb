from copy import deepcopy
from types import ModuleType
from typing import Any

from support_extras.course.checking import expect, require
from support_extras.course.scripted import says
from support_extras.course.stage import check_program, check_program_asks, new_run  # noqa: F401

SYSTEM = {"role": "system", "content": "The prompt."}
SOCKS = {"end_state": ["refund socks"], "facts": [["$12"], ["approval", "review"]]}
TOLD = "A refund of $12.00 is waiting for approval."


def check_history(work: ModuleType) -> None:
    """The model gets one system message, the earlier turns in order, and then this turn.

    Take messages[:1], then each run's messages[1:], then messages[1:].
    """
    a, b, now = ([{"role": "user", "content": text}, says(text)] for text in "abc")
    runs, messages = [_run(work), _run(work)], [SYSTEM, *now]
    runs[0].messages, runs[1].messages = [SYSTEM, *a], [SYSTEM, *b]
    before = deepcopy((runs[0].messages, messages))
    expect(work.with_history([], messages), [SYSTEM, *now])
    expect(work.with_history(runs, messages), [SYSTEM, *a, *b, *now])
    hint = "Return a new list. Your loop goes on adding to the one that it gave you."
    expect((runs[0].messages, messages), before, hint)


def check_converse_turns(work: ModuleType) -> None:
    """Each message goes to the agent, until the customer leaves.

    Call speak, then send, and again. When speak returns None, return the list of runs.
    """
    replies, _ = _talk(work, "Refund my socks.", "Order 7.")
    expect(replies, ["Re: Refund my socks.", "Re: Order 7."])


def check_converse_heard(work: ModuleType) -> None:
    """The customer hears the greeting, then each reply and nothing else.

    Start with GREETING. After that pass run.reply: the whole run would give away the tool calls.
    """
    _, heard = _talk(work, "Hi.", "Order 7.")
    expect(heard, [work.GREETING, "Re: Hi.", "Re: Order 7."])


def check_converse_hand_over(work: ModuleType) -> None:
    """It ends once a person has the ticket, and that last run is kept.

    Append the run first. Then stop if run.handed_over is set.
    """
    replies, _ = _talk(work, "Hi.", "A person!", "Hello?")
    expect(replies, ["Re: Hi.", "Re: A person!"])


def check_reward_end_state(work: ModuleType) -> None:
    """The right words earn 1 only with the right end state.

    Compare the whole of end_state(runs) with case["end_state"].
    """
    expect(work.reward(SOCKS, [_run(work, TOLD, "socks")]), 1)
    for items in [], ["shoes"], ["socks", "shoes"]:
        expect(work.reward(SOCKS, [_run(work, TOLD, *items)]), 0)


def check_reward_every_fact(work: ModuleType) -> None:
    """The right end state earns nothing unless every fact was told.

    There is no partial credit. An agent that does nothing leaves many ledgers just right.
    """
    for reply in "", "It comes to $12.", "It needs approval.":
        expect(work.reward(SOCKS, [_run(work, reply, "socks")]), 0)


def check_reward_any_wording(work: ModuleType) -> None:
    """A fact counts in any of its wordings, and in any reply.

    All the facts, any wording, any reply. The last reply is often just "You are welcome."
    """
    runs = [_run(work, "It is $12.", "socks"), _run(work, "We will review it."), _run(work, "Bye.")]
    expect(work.reward(SOCKS, runs), 1)


def check_reward_whole_words(work: ModuleType) -> None:
    """$120 is not $12, and letter case does not matter.

    Python's `in` gets both wrong. Use mentions(reply, wording).
    """
    expect(work.reward(SOCKS, [_run(work, "$120 is waiting for approval.", "socks")]), 0)
    expect(work.reward(SOCKS, [_run(work, "Approval of $12 is pending.", "socks")]), 1)


def _run(work: ModuleType, reply: str = "", *refunded: str) -> Any:
    run = new_run(work.agent)
    run.reply = reply
    for item in refunded:
        run.actions.append(work.agent.Action(name="refund", order_id="7", items=[item], text=""))
    return run


def _talk(work: ModuleType, *texts: str) -> tuple[list[str], list[str]]:
    """With a scripted customer and agent: the replies of the runs, and what the customer heard."""
    heard: list[str] = []

    def speak(reply: str) -> str | None:
        require(len(heard) <= len(texts), "the end", "the customer was asked again")
        heard.append(reply)
        return [*texts, None][len(heard) - 1]

    def send(text: str) -> Any:
        require(isinstance(text, str), "a message for the agent", repr(text))
        run = _run(work, f"Re: {text}")
        run.handed_over = "asked" if text == "A person!" else ""
        return run

    runs = work.converse(speak, send)
    are_runs = isinstance(runs, list) and all(isinstance(run, work.agent.Run) for run in runs)
    require(are_runs, "a list of what `send` returned", repr(runs))
    return [run.reply for run in runs], heard
