"""Why a trial failed, as far as its trace shows. Each gets one class: the first that fits.

These are rules of thumb. They say which traces to read first, and do not replace reading them.
"""

import json
from collections import Counter

from eval.runner import Result
from guardrails.gate import Call
from tools.ticket import Ticket

ERROR = "error"
HAND_OVER = "transfer_to_human_agents"  # τ-bench's, which leaves its database as it is
_OF_THE_STATE = {"db", "env_assertion", "action"}  # τ-bench's checks on what was done
_OF_THE_REPLY = ("reply_", "told", "communicate", "judge", "no_false_claim", "no_tool_names")


def class_of(result: Result) -> str | None:
    """None if it passed."""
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
    if "refund" in failed and failed["refund"].expected == "no refund":
        return "wrong write"
    return _by_its_calls(result, set(failed), cause == "false_claim")


def _by_its_calls(result: Result, failed: set[str], false_claim: bool) -> str:
    run, writes = result.run, set(result.write_tools) - {HAND_OVER}
    wrong_outcome = "outcome" in failed and not false_claim
    expected = [name for name in result.expected_trajectory if name != HAND_OVER]
    worked = [call.name for call in run.calls if call.ok]
    refused = {c.name for c in run.calls if c.name not in worked and not _as_asked(c, run.ticket)}

    if failed & _OF_THE_STATE:  # any route will do, so a read that was not expected is no fault
        gave_up = HAND_OVER in worked and HAND_OVER not in result.expected_trajectory
        tried = {name for name in run.trajectory if name in writes or name in expected}
        due = Counter(name for name in expected if name in writes)
        same_writes = due and due == Counter(name for name in worked if name in writes)
        bad_arguments = bool(same_writes or refused & set(due) or "arguments" in failed)
    else:
        gave_up = wrong_outcome and run.outcome == "escalated" and bool(writes & set(worked[-1:]))
        tried, worked = set(run.trajectory), worked[:-1] if gave_up else worked
        bad_arguments = bool(refused & set(expected) or ("refund" in failed and run.proposals))
        if "trajectory" not in failed:  # the route was right, or is not graded
            expected, tried, worked = [], set(), []

    missing = set(expected) - tried
    written = Counter(name for name in worked if name in writes)
    extra = written - Counter(expected)
    unwritten = Counter(name for name in expected if name in writes) - written
    rules = {
        "ended early": gave_up and not (extra or bad_arguments),
        "wrong write": extra and not unwritten,
        "wrong tool": extra or (missing and tried - set(expected)),
        "wrong arguments": bad_arguments,
        "information not gathered": missing - writes,
        "rule misjudged": unwritten or wrong_outcome or "never_called" in failed,
        "customer not told": false_claim or any(c.startswith(_OF_THE_REPLY) for c in failed),
    }
    return next((name for name, fits in rules.items() if fits), "other")


def _as_asked(call: Call, ticket: Ticket) -> bool:
    """Looking up the very number that the customer gave is right, even if it is not found."""
    try:
        [value] = json.loads(call.arguments).values()
    except (ValueError, AttributeError, RecursionError):
        return False
    return isinstance(value, str) and bool(value) and value in f"{ticket.order_id} {ticket.text}"
