"""Part 0 has nothing to write, so these say whether a program that was played with still works."""

from types import ModuleType

from support_extras.course.checking import expect, require
from support_extras.course.scripted import says
from support_extras.course.stage import check_imports, play  # noqa: F401

STOP = ["Observation:"]
LOOK = says("Thought: I will look.\nAction: lookup[ord_1005]")
FINISH = says("Thought: Now I know.\nAction: finish[It was cancelled.]")


def check_loop(work: ModuleType) -> None:
    """The model reads its own step and the tool's result, and `finish` gives the reply.

    After an action, append the step and then the observation to the messages.
    """
    replies = []
    _, second = play(lambda: replies.append(work.answer("Hi.", STOP)), LOOK, FINISH)
    wanted = [LOOK["content"], f"Observation: {work.ORDERS['ord_1005']}"]
    expect([message["content"] for message in second["messages"][-2:]], wanted)
    expect(replies, ["It was cancelled."])


def check_stop(work: ModuleType) -> None:
    """The model is stopped before it can write an observation.

    Pass stop=stop in the call to the model.
    """
    [sent] = play(lambda: work.answer("Hi.", STOP), FINISH)
    require(sent.get("stop") == STOP, f"stop={STOP}", f"stop={sent.get('stop')}")
