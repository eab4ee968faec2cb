"""Why a trial failed, as far as its trace shows. Each gets one class: the first that fits.

These are rules of thumb. They say which traces to read first, and do not replace reading them.
"""

import json
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

from eval.runner import Result
from guardrails.gate import Call
from tools.ticket import Ticket

ERROR = "error"
HAND_OVER = "transfer_to_human_agents"  # τ-bench's, which leaves its database as it is


@dataclass(frozen=True, kw_only=True)
class Evidence:
    """What a failed trial did, beside what its task expected. The lists hold tools' names."""

    expected: Sequence[str] = ()
    tried: Sequence[str] = ()
    written: Sequence[str] = ()  # the writes that took effect
    writes: Collection[str] = ()
    gave_up: bool = False  # a hand-over that the task did not call for
    bad_arguments: bool = False
    misjudged: bool = False  # the wrong outcome, or a try at something forbidden
    untold: bool = False


def classify(trial: Evidence) -> str:
    missing = set(trial.expected) - set(trial.tried)
    strays = set(trial.tried) - set(trial.expected)
    extra = Counter(trial.written) - Counter(trial.expected)
    unwritten = Counter(n for n in trial.expected if n in trial.writes) - Counter(trial.written)
    rules = {
        "ended early": trial.gave_up and not (extra or trial.bad_arguments),
        "wrong write": extra and not unwritten,
        "wrong tool": extra or (missing and strays),
        "wrong arguments": trial.bad_arguments,
        "information not gathered": missing - set(trial.writes),
        "rule misjudged": unwritten or trial.misjudged,
        "customer not told": trial.untold,
    }
    return next((name for name, fits in rules.items() if fits), "other")


def class_of(result: Result) -> str | None:
    """The class of one of our own results, or None if it passed."""
    failed = {failure.check: failure for failure in result.failures}
    cause = (result.run.reason or "").partition(":")[0]
    if result.run.outcome == "error":
        return ERROR
    if result.passed:
        return None
    if "customer" in failed:  # it left its brief, so the trial was no fair test
        return "simulated customer"
    if own := [check for check in failed if check.endswith(" error")]:  # as the planner classes it
        return own[0]
    if cause in ("step_limit", "too_long") or "termination" in failed:
        return "ended early"
    if failed.keys() & {"db", "env_assertion", "action"}:
        return classify(_of_tau(result))
    if "refund" in failed and failed["refund"].expected == "no refund":
        return "wrong write"
    return classify(_of_case(result, set(failed), cause == "false_claim"))


def _of_case(result: Result, failed: set[str], false_claim: bool) -> Evidence:
    run, expected, writes = result.run, result.expected_trajectory, set(result.write_tools)
    worked = [call.name for call in run.calls if call.ok]
    fumbled = {c.name for c in run.calls if c.name not in worked and not _as_asked(c, run.ticket)}
    if set(expected) - set(worked) - writes:
        fumbled -= writes  # refused for want of a read, whatever its arguments
    wrong_outcome = "outcome" in failed and not false_claim
    gave_up = wrong_outcome and run.outcome == "escalated" and bool(writes & set(worked[-1:]))
    evidence = Evidence(
        gave_up=gave_up,
        bad_arguments=bool(fumbled & set(expected) or ("refund" in failed and run.proposals)),
        misjudged=wrong_outcome or "never_called" in failed,
        untold=false_claim or any(map(_is_about_the_reply, failed)),
    )
    if "trajectory" not in failed:  # the route was right, or as in a conversation is not graded
        return evidence
    written = [name for name in (worked[:-1] if gave_up else worked) if name in writes]
    return replace(
        evidence, expected=expected, tried=run.trajectory, written=written, writes=writes
    )


def _of_tau(result: Result) -> Evidence:
    """Our own runs of τ-bench keep the names of the expected calls, and not their arguments."""
    run, writes = result.run, set(result.write_tools)
    expected = [name for name in result.expected_trajectory if name != HAND_OVER]
    written = [call.name for call in run.calls if call.ok and call.name in writes]
    refused = set(run.trajectory) & writes & set(expected) - set(written)
    same_names = bool(written) and sorted(written) == sorted(n for n in expected if n in writes)
    return Evidence(
        expected=expected,
        tried=[name for name in run.trajectory if name in writes or name in expected],
        written=written,
        writes=writes,
        gave_up=HAND_OVER in run.trajectory and HAND_OVER not in result.expected_trajectory,
        bad_arguments=same_names or bool(refused),
    )


def _is_about_the_reply(check: str) -> bool:
    return check.startswith(("reply_", "communicate", "judge", "no_false_claim", "no_tool_names"))


def _as_asked(call: Call, ticket: Ticket) -> bool:
    """Looking up the very number that the customer gave is right, even if it is not found."""
    try:
        [value] = json.loads(call.arguments).values()
    except (ValueError, AttributeError, RecursionError):
        return False
    return isinstance(value, str) and bool(value) and value in f"{ticket.order_id} {ticket.text}"
