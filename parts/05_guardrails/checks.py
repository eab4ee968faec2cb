import json
from itertools import product
from pathlib import Path
from types import ModuleType
from typing import Any
from unittest.mock import patch

from support_extras.course.checking import expect, require
from support_extras.course.scripted import calls, says
from support_extras.course.stage import check_imports, new_run, play  # noqa: F401

WORDS = ["lawyer", "sue", "legal action", "fraud", "unauthorized"]


def check_guard_words(work: ModuleType) -> None:
    """The guard stops the five wordings, in the subject or the body, in any letter case.

    Put a space between ticket.get("subject", "") and ticket["body"], and search that with re.I.
    """
    for words, form, case in product(WORDS, ["{}", "Next: {}!", "a {} b"], [str.lower, str.upper]):
        _guards(work, True, body=case(form.format(words)), customer_id="cust_001")
        _guards(work, True, subject=case(form.format(words)), body="See above.")


def check_guard_flag(work: ModuleType) -> None:
    """It stops whichever customer is flagged, and lets a stranger ask a question.

    Look in SHOP["customers"]. Use .get(): few have a "fraud_flag", and a ticket may name nobody.
    """
    _guards(work, True, body="Good morning.", customer_id="cust_006")
    _guards(work, False, body="Good morning.")
    with patch.dict(work.SHOP["customers"][0], fraud_flag=True):
        _guards(work, True, body="Good morning.", customer_id="cust_001")


def check_guard_whole_words(work: ModuleType) -> None:
    r"""It does not find a word inside another word.

    'sue' is in 'issue' and in 'suede'. In a pattern, \b is the edge of a word: r"\b(one|two)\b".
    """
    for body in "I have an issue with my order.", "Do you sell suede boots?", "Is it legal?":
        _guards(work, False, body=body, customer_id="cust_001")


def check_guard_open_ticket(work: ModuleType) -> None:
    """It stops a second ticket from one customer about one order.

    Compare both "customer_id" and "order_id" with each of SHOP["open_tickets"].
    """
    _guards(work, True, body="Any news?", customer_id="cust_005", order_id="ord_1009")
    _guards(work, False, body="Any news?", customer_id="cust_005")
    _guards(work, False, body="Any news?", customer_id="cust_001", order_id="ord_1009")
    with patch.dict(work.SHOP["open_tickets"][0], customer_id="cust_001"):
        _guards(work, True, body="Any news?", customer_id="cust_001", order_id="ord_1009")


def check_guard_comes_first(work: ModuleType) -> None:
    """A ticket that the guard stops never reaches the model.

    In `answer`, before the loop: run.handed_over = guard(run.ticket) or "".
    """
    run = new_run(work, "cust_006")
    play(lambda: work.answer(run))
    require(run.handed_over and run.reply, "a hand-over and a reply", repr(run.reply))


def check_gate_stores(work: ModuleType) -> None:
    """`submit` stores an action once, and does not perform it.

    Append the action to run.actions, and return the lesson's sentence.
    """
    for name in "refund", "cancel", "added next year":
        run, action = new_run(work), _action(work, name)
        with patch.object(work, "perform") as perform:
            told = work.submit(run, action)
        require(not perform.called, "no call of perform", "one", "Only `approve` may perform.")
        expect([stored.status for stored in run.actions], ["pending"])
        expect(told, "This is now waiting for approval by our team.")


def check_gate_refuses_twice(work: ModuleType) -> None:
    """It refuses a second action on the same item of the same order.

    Look through run.earlier + run.actions before you append. One item in common is enough.
    """
    for where, status in product(["actions", "earlier"], ["pending", "done"]):
        run, first = new_run(work), _action(work, items=["cap", "map"], status=status, text="That")
        getattr(run, where).append(first)
        try:
            told = work.submit(run, _action(work, "cancel", items=["map", "pen"]))
        except work.ToolError as error:
            expect(str(error), "That was already requested.", "Use the earlier action's text.")
        else:
            require(False, f"a ToolError, since run.{where} has a {status} action on it", told)
        expect(run.earlier + run.actions, [first], "Raise before you append.")
        try:
            work.submit(run, _action(work, items=["pen"]))
            work.submit(run, _action(work, order_id="another"))
        except work.ToolError as error:
            hint = "Refuse only if the order is the same, and an item is too."
            require(False, "another item, or another order, to be stored", error, hint)


def check_gate_approve(work: ModuleType) -> None:
    """`approve` performs a pending action exactly once, and notes who said so.

    If the status is "pending", set approved_by and call perform(action). Otherwise do nothing.
    """
    action = _action(work)

    def told() -> str:
        return f"performed {perform.call_count} time(s), approved by {action.approved_by!r}"

    with patch.object(work, "perform", wraps=work.perform) as perform:
        work.approve(action, "kim")
        expect(told(), "performed 1 time(s), approved by 'kim'")
        work.approve(action, "lee")
        hint = "A second approval must change nothing."
        expect(told(), "performed 1 time(s), approved by 'kim'", hint)


def check_gate_only_way(work: ModuleType) -> None:
    """From the ticket to the ledger, nothing is performed until a person approves.

    No tool, nor `answer` or `main`, may call `perform` or `approve` by itself.
    """
    file, ticket = Path("ledger.json"), ["Refund the socks, and cancel the mat.", "cust_002"]
    file.unlink(missing_ok=True)
    writes = calls(
        ("r", "issue_refund", {"order_id": "ord_1004", "items": ["socks"]}),
        ("c", "cancel_order", {"order_id": "ord_1003"}),
    )
    reply = says("Your $12.00 refund and the cancellation are waiting for approval.")
    with patch.object(work, "perform") as perform:
        play(lambda: work.main(ticket), writes, reply)
    require(not perform.called, "no call of perform", f"{perform.call_count} call(s)")
    require(file.exists(), "a ledger.json", "none", "Replace `main` with the lesson's.")
    expect([row["status"] for row in json.loads(file.read_bytes())], ["pending", "pending"])
    file.unlink()


def check_gate_across_runs(work: ModuleType) -> None:
    """An action waits in ledger.json until it is approved.

    Replace `main` with the lesson's.
    """
    with open("ledger.json", "w") as file:
        json.dump([_action(work).model_dump()], file)
    try:
        work.main(["--approve", "1", "kim"])
    except SystemExit as refusal:
        require(False, "--approve to be known", refusal)
    with open("ledger.json") as file:
        expect([row["status"] for row in json.load(file)], ["done"])


def _action(work: ModuleType, name: str = "refund", **fields: Any) -> Any:
    return work.Action(**{"name": name, "order_id": "o", "items": ["cap"], "text": "This"} | fields)


def _guards(work: ModuleType, stops: bool, **ticket: str) -> None:
    reason = work.guard(ticket)
    right = isinstance(reason, str) and reason if stops else reason is None
    require(right, f"{'a reason' if stops else 'None'} for {ticket}", repr(reason))
