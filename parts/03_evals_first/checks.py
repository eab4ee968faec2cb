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


def check_evaluate(work: ModuleType) -> None:
    """`evaluate` answers each case once, in a run of its own, and returns how many passed.

    For each case, make a Run from its "ticket", call answer(run), and then grade(case, run).
    """
    outcomes = ["resolved", "escalated", "resolved", "resolved"]
    cases = [_case([], o) | {"ticket": {"body": f"Ticket {n}"}} for n, o in enumerate(outcomes)]
    runs: list[Any] = []

    def answer(run: Any) -> None:
        runs.append(run)
        run.steps += 9 * (run.ticket["body"] == "Ticket 2")

    with patch.object(work, "answer", answer), redirect_stdout(StringIO()) as printed:
        score = work.evaluate(cases)
    expect([run.ticket for run in runs], [case["ticket"] for case in cases])
    expect(score, 2, "Grade after you answer. A case passes if `grade` returns an empty list.")
    text, hint = printed.getvalue(), 'Print the "case_id" of a case that fails, and what failed.'
    require("made_up" in text and "steps" in text, "the failures to be printed", repr(text), hint)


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
