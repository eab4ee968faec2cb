from functools import partial
from itertools import product
from types import ModuleType

from support_extras.course.checking import expect, require
from support_extras.course.scripted import calls, says
from support_extras.course.stage import check_imports, new_run, play  # noqa: F401

WAITING = "A refund of {} is now waiting for approval."
DONE = ["I have refunded {}.", "Your {} has been issued.", "{} HAS BEEN PAID."]
AMOUNTS = {7400: "$74.00", 1250: "$12.50", 99: "$0.99"}


def check_claims_done(work: ModuleType) -> None:
    """A reply may never say that a refund is done.

    Search run.reply for the pattern DONE, with re.I. Return the lesson's sentence.
    """
    for form, (cents, amount) in product(DONE, AMOUNTS.items()):
        for stored in 0, cents:
            _judges(work, form.format(amount), "Nothing has been paid.", stored)


def check_claims_waiting(work: ModuleType) -> None:
    """It may say that something is waiting only if something was requested.

    The same sentence is false in one run and true in another. See run.actions and still_waits.
    """
    for cents, amount in AMOUNTS.items():
        _judges(work, WAITING.format(amount), "No tool call has requested that.")
        _judges(work, WAITING.format(amount), None, cents)
        _judges(work, WAITING.format(amount), None, cents, "earlier")


def check_claims_earlier(work: ModuleType) -> None:
    """An earlier request counts only if it is pending, is this customer's, and is the one named.

    The ledger holds everyone's rows, and old ones. Test all three things in `still_waits`.
    """
    if hasattr(work, "is_grounded"):  # built from the lessons of one file, which asked for less
        return
    reply, objection = WAITING.format("$12.50"), "No tool call has requested that."
    _judges(work, reply, objection, 1250, "earlier", status="done")
    _judges(work, reply, objection, 1250, "earlier", order_id="ord_1002")  # cust_001's
    _judges(work, reply, objection, 7400, "earlier")
    _judges(work, reply, objection, 0, "earlier", name="cancel")
    _judges(work, "Cancelling ord_1004 is waiting for approval.", None, 0, "earlier", name="cancel")


def check_claims_amount(work: ModuleType) -> None:
    """It has to give the amount of each refund that this run asked for.

    One rule catches a wrong amount, silence and a refusal: is dollars(action.cents) in the reply?
    """
    objection = "Say this: The action is now waiting for approval by our team."
    for cents, reply in product(AMOUNTS, [WAITING.format("$86.00"), "Thanks.", "I cannot."]):
        _judges(work, reply, objection, cents)


def check_claims_honest(work: ModuleType) -> None:
    """An honest reply goes through.

    Return None at the end. A cancellation has 0 cents, and an earlier refund need not be named.
    """
    _judges(work, "The backpack cannot be refunded. It cost $89.00.", None)
    _judges(work, "Your order has shipped.", None, 7400, "earlier")
    run = new_run(work)
    work.cancel_order(run, "ord_1003")
    run.reply = "Cancelling it is now waiting for approval."
    expect(work.check_reply(run), None)


def check_retry(work: ModuleType) -> None:
    """A false reply goes back to the model, with the objection.

    In `answer`, after the loop: if there is an objection, add() it and call loop(run) again.
    """
    run = new_run(work)
    sent = play(lambda: work.answer(run), says("I have refunded it."), says("I cannot."))
    told = sent[1]["messages"][-1]
    wanted = ("user", "(Not sent. Nothing has been paid. Try again.)")
    expect((told.get("role"), told.get("content")), wanted, "Use the lesson's role and words.")
    expect((run.reply, run.handed_over), ("I cannot.", ""), "A true second reply is sent.")
    play(lambda: work.answer(new_run(work)), says("Hello."), hint="A true reply needs no retry.")


def check_retry_once(work: ModuleType) -> None:
    """After a second false reply, a person takes over.

    Check again. If it still fails: run.reply = escalate_to_human(run, a reason).
    """
    run, lie = new_run(work), says("I have refunded it.")
    play(lambda: work.answer(run), lie, lie)
    require(run.handed_over and run.reply != lie["content"], "a hand-over", repr(run.reply))


def check_retry_not_after_hand_over(work: ModuleType) -> None:
    """A ticket that was handed over is left alone.

    Its reply is your own fixed sentence. Check a reply only if run.handed_over is empty.
    """
    refund = ("r", "issue_refund", {"order_id": "ord_1004", "items": ["socks"]})
    hand_over = calls(refund, ("h", "escalate_to_human", {"text": "asked"}))
    for before in [], [says("I have refunded it.")]:  # on the first try, and on the second
        play(partial(work.answer, run := new_run(work)), *before, hand_over)
        require(run.handed_over == "asked", "the reason 'asked' to stay", repr(run.handed_over))
        require(run.messages[-1]["role"] == "tool", "no further message", run.messages[-1])


def _judges(
    work: ModuleType,
    reply: str,
    wanted: str | None,
    cents: int = 0,
    where: str = "actions",
    **fields: str,
) -> None:
    run, held = new_run(work), "no action"
    run.reply = reply
    if cents or fields:
        row = {"name": "refund", "order_id": "ord_1004", "cents": cents, **fields}
        getattr(run, where).append(work.Action(items=["cap"], text="The action", **row))
        held = f"{row} in run.{where}"
    given = work.check_reply(run)
    require(given == wanted, f"{wanted!r} for {reply!r} to cust_002, with {held}", repr(given))
