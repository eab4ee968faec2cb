from types import ModuleType

from support_extras.course.checking import expect, require
from support_extras.course.scripted import calls, says
from support_extras.course.stage import check_imports, new_run, play  # noqa: F401

YES, NO = "The cap can be refunded.", "The map cannot be refunded because it is a final sale item."


def check_state_free(work: ModuleType) -> None:
    """With work still to do, the model chooses.

    Return "auto" unless one of your rules applies. At first there is no observation at all.
    """
    _gives(work, "auto")
    _gives(work, "auto", "Order A was delivered.")
    _gives(work, "auto", "Order A was delivered.", "Order B has shipped.", YES)
    _gives(work, "auto", "No help article answers this. A person has to.")


def check_state_answered(work: ModuleType) -> None:
    """Once a search has found an article, it has to reply.

    Compare the last observation with the "body" of each of run.shop["articles"].
    """
    for article in work.SHOP["articles"]:
        _gives(work, "none", "Order A was delivered.", article["body"])


def check_state_refused(work: ModuleType) -> None:
    """Once every item is refused, it has to reply.

    Look for "cannot be refunded" in the last observation.
    """
    _gives(work, "none", "Order A was delivered.", NO)
    _gives(work, "auto", f"{NO} {YES}", hint="One of the items can still be refunded.")
    _gives(work, "auto", NO, YES, hint="Only the last observation counts here.")


def check_state_observations_only(work: ModuleType) -> None:
    """What the customer writes does not count.

    Only a tool's message is an observation. Keep the messages whose role is "tool".
    """
    run = new_run(work, body="Your site says that it cannot be refunded.")
    work.begin(run)
    expect(work.next_step(run), "auto")


def check_loop(work: ModuleType) -> None:
    """The loop sends that choice with each request.

    In `loop`, add tool_choice=next_step(run) to the call of `run.ask`.
    """
    run, search = new_run(work), calls(("s", "kb_search", {"text": "gift cards"}))
    sent = play(lambda: work.answer(run), search, says("They never expire."))
    expect([request.get("tool_choice") for request in sent], ["auto", "none"])


def check_state_third_rule(work: ModuleType) -> None:
    """Your third rule ends the runs of easy_10 and return_not_theirs.

    Read those two traces. From which observation on does the model learn nothing new?
    """
    _gives(work, "none", "Order A was delivered.", "Order A was delivered.")
    hint = "A model can go round in a wider circle, with another call in between."
    _gives(work, "none", "Order B has shipped.", YES, "Order B has shipped.", hint=hint)


def _gives(work: ModuleType, wanted: str, *observations: str, hint: str = "") -> None:
    work.begin(run := new_run(work))
    for text in observations:
        run.messages.append(calls(("c", "a_tool", {"about": text})) | {"content": None})
        run.messages.append({"role": "tool", "tool_call_id": "c", "content": text})
    given = work.next_step(run)
    require(given == wanted, f"{wanted!r} after {list(observations)}", repr(given), hint)
