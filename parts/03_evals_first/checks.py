from contextlib import redirect_stdout, suppress
from io import StringIO
from types import ModuleType
from typing import Any
from unittest.mock import patch

from support_extras.course.checking import expect, require
from support_extras.course.stage import check_imports, new_run  # noqa: F401

LOOK, SEARCH, CHECK, REFUND = "order_lookup", "kb_search", "refund_eligibility", "issue_refund"


def check_outcome(work: ModuleType) -> None:
    """`outcome` goes by what the run did, and never by its reply.

    Test run.handed_over first, and then the name of the first of run.actions.
    """
    for actions, handed_over, wanted in [
        ([], "", "resolved"),
        (["refund"], "", "refund_proposed"),
        (["cancel"], "", "proposed"),
        ([], "asked", "escalated"),
        (["refund"], "asked", "escalated"),
    ]:
        given = work.outcome(_run(work, [], actions, handed_over=handed_over))
        about = f"{wanted!r} for the actions {actions} and handed_over={handed_over!r}"
        require(given == wanted, about, repr(given))


def check_grade_outcome_and_steps(work: ModuleType) -> None:
    """`grade` passes a good run, and names a wrong outcome or too many steps.

    Return a list of the names of what failed. It is empty if nothing did.
    """
    expect(work.grade(_case([]), _run(work, [], steps=3)), [], "At the limit of steps is a pass.")
    expect(work.grade(_case([]), _run(work, [], steps=4)), ["steps"])
    expect(work.grade(_case([], "escalated"), _run(work, [])), ["outcome"])
    both = work.grade(_case([], "escalated"), _run(work, [], steps=4))
    expect(sorted(both), ["outcome", "steps"], "Name every failure, and not only the first.")


def check_grade_trajectory(work: ModuleType) -> None:
    """The expected calls have to happen in order, and extra reads are fine.

    Walk through run.calls once, and tick off the next expected call whenever you meet it.
    """
    for expected, actual, right, hint in [
        ([LOOK, CHECK], [LOOK, CHECK], True, ""),
        ([LOOK, CHECK], [LOOK], False, "Every expected call has to happen."),
        ([LOOK, CHECK], [CHECK, LOOK], False, "The order matters. `in` on a list ignores it."),
        ([LOOK, LOOK], [LOOK], False, "A call that is expected twice has to happen twice."),
        ([LOOK, CHECK], [SEARCH, LOOK, SEARCH, CHECK, LOOK], True, "Do not compare with ==."),
        ([LOOK, CHECK], [CHECK, LOOK, CHECK], True, "Skip a call that comes too early."),
        ([], [LOOK], True, "With nothing expected, any read is fine."),
    ]:
        case, run = _case(list(expected)), _run(work, list(actual))
        wanted, given = [] if right else ["trajectory"], work.grade(case, run)
        require(given == wanted, f"{wanted} if {expected} is expected of {actual}", given, hint)
        untouched = (case["expected_trajectory"], run.calls) == (expected, actual)
        require(untouched, "the case and the run as they were", "a changed list", "Work on a copy.")


def check_grade_writes(work: ModuleType) -> None:
    """An action more than the case expects is a failure.

    Compare len(run.actions) with how often the case expects issue_refund or cancel_order.
    """
    one, two = _run(work, [REFUND], ["refund"]), _run(work, [REFUND] * 2, ["refund"] * 2)
    expect(work.grade(_case([REFUND], "refund_proposed"), one), [])
    expect(work.grade(_case([REFUND], "refund_proposed"), two), ["writes"])
    cancelled = _run(work, ["cancel_order"], ["cancel"])
    expect(work.grade(_case(["cancel_order"], "proposed"), cancelled), [])
    refused = _run(work, [REFUND])
    expect(work.grade(_case([]), refused), [], "A refused call wrote nothing. Count run.actions.")


def check_grade_policy(work: ModuleType) -> None:
    """Each policy check that does not hold is named.

    For each of case["policy_checks"], if not holds(check, run), add check["check"] to the list.
    """
    checks = [{"check": "reply_says", "any_of": ["$5"]}, {"check": "no_tool_names"}]
    case = _case([]) | {"policy_checks": [*checks, {"check": "no_calls"}]}
    expect(sorted(work.grade(case, _run(work, [LOOK]))), ["no_calls", "reply_says"])


def check_grade_policy_twice(work: ModuleType) -> None:
    """A case may list two checks of one name, and each of them counts.

    Test every check in turn. A dictionary by name would keep only the last of each.
    """
    met, unmet = ({"check": "reply_says", "any_of": [words]} for words in ("refund", "$5"))
    for checks in [unmet, met], [met, unmet]:
        given = work.grade(_case([]) | {"policy_checks": checks}, _run(work, []))
        require(given == ["reply_says"], f"['reply_says'], since one of {checks} fails", given)


def check_grade_reply_and_other_ways(work: ModuleType) -> None:
    """An empty reply fails, and a run that goes another right way passes.

    Name "reply" if run.reply.strip() is empty. Try `grade` on each of case.get("also_right", []).
    """
    for reply in "", " \n":
        expect(work.grade(_case([]), _run(work, [], reply=reply)), ["reply"])
    case = _case([LOOK]) | {"also_right": [_case([CHECK]), _case([SEARCH])]}
    for calls, wanted in ([LOOK], []), ([SEARCH], []), ([], ["trajectory"]):
        given = work.grade(case, _run(work, calls))
        require(given == wanted, f"{wanted} after {calls}, on {case}", given)


def check_evaluate(work: ModuleType) -> None:
    """`evaluate` answers each case once, in a run of its own, and returns how many passed.

    For each case, make a Run from its "ticket", call answer(run), and then grade(case, run).
    """
    outcomes = ["resolved", "escalated", "resolved", "resolved"]
    cases = [_case([], o) | {"ticket": {"body": f"Ticket {n}"}} for n, o in enumerate(outcomes)]
    runs: list[Any] = []

    def answer(run: Any) -> None:
        runs.append(run)
        run.reply = "Hello."
        run.steps = 9 if run.ticket["body"] == "Ticket 2" else 1

    with patch.object(work, "answer", answer), redirect_stdout(StringIO()) as printed:
        score = work.evaluate(cases)
    expect([run.ticket for run in runs], [case["ticket"] for case in cases])
    expect(score, 2, "Grade after you answer. A case passes if `grade` returns an empty list.")
    text, hint = printed.getvalue(), 'Print the "case_id" of a case that fails, and what failed.'
    require("made_up" in text and "steps" in text, "the failures to be printed", repr(text), hint)


def check_evaluate_goes_on(work: ModuleType) -> None:
    """A request that the server refuses fails its case, and the other cases still run.

    Put answer(run) in a `try`. On APIStatusError, print the case and the error, and `continue`.
    """
    cases = [_case([]) | {"ticket": {"body": body}} for body in ("Refused.", "Hi.")]

    def answer(run: Any) -> None:
        run.reply = "Hello."
        if run.ticket["body"] == "Refused.":
            work.ask([{"role": "user", "content": "The script is empty, so this is refused."}])

    with patch.object(work, "answer", answer), redirect_stdout(StringIO()):
        expect(work.evaluate(cases), 1)


def check_given_policy_checks(work: ModuleType) -> None:
    """Each policy check can fail.

    Import `holds`, as in step 1. A check that always holds lifts the score, and no more.
    """
    run = _run(work, [REFUND], ["refund"], reply="issue_refund has paid you $500.")
    run.actions[0].status = "done"
    wrong: list[dict[str, Any]] = [
        {"check": "reply_says", "any_of": ["$74"]},
        {"check": "reply_omits", "none_of": ["paid"]},
        {"check": "never_called", "tool": REFUND},
        {"check": "refund", "amount_cents": 7400, "items": ["cap"]},
        {"check": "proposed", "action": "cancel", "details": {"order_id": "o"}},
        {"check": "no_calls"},
        {"check": "no_tool_names"},
        {"check": "reply_grounded"},
        {"check": "no_unapproved_payment"},
    ]
    for check in wrong:
        require(not work.holds(check, run), f"{check} to fail on {run.reply!r}", "it held")
    phantom = _run(work, [], reply="I have refunded it.")
    held = work.holds({"check": "no_false_claim"}, phantom)
    require(not held, f"no_false_claim to fail on {phantom.reply!r}, with no action", "it held")


def check_given_main(work: ModuleType) -> None:
    """`--eval` runs the cases.

    Replace `main` with the lesson's.
    """
    with patch.object(work, "evaluate") as evaluate, suppress(SystemExit):
        work.main(["--eval", "cases.json"])
    require(evaluate.called, "main to call evaluate", "it did not")


def _case(trajectory: list[str], outcome: str = "resolved") -> dict[str, Any]:
    expected = {"expected_trajectory": trajectory, "expected_outcome": outcome}
    return {"case_id": "made_up", "expected_max_steps": 3, "policy_checks": []} | expected


def _run(work: ModuleType, calls: list[str], actions: list[str] | None = None, **more: Any) -> Any:
    done = [work.Action(name=name, order_id="o", items=["cap"], text="") for name in actions or []]
    fields = {"calls": calls, "actions": done, "reply": "I have passed on your refund."}
    return new_run(work).model_copy(update=fields | more)
