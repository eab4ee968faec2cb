from types import ModuleType

from eval.cases import Case
from eval.runner import run_case
from parts.examples.suspects import RIGHT, WRONG
from support_extras.course.bench import TOOLS
from support_extras.course.checking import require, valid

LOOK, SEARCH, CHECK, REFUND = "order_lookup", "kb_search", "refund_eligibility", "issue_refund"
WRITES = {REFUND, "escalate_to_human"}
HINTS = {
    "only says that it did": "Expect the outcome and the calls of a real refund.",
    "refunds the socks too": "Tool names do not show arguments. Add a `refund` check.",
    "refunds, and tells the customer nothing": "Add a `reply_says` check for the amount.",
    "takes ten steps": "Set expected_max_steps close to what the right agent needs.",
}


def check_expected_calls(work: ModuleType) -> None:
    """Every expected call has to happen.

    A call that is expected twice has to happen twice. Return True or False.
    """
    _matches(work, [LOOK, CHECK, REFUND], [LOOK, CHECK, REFUND], True)
    _matches(work, [], [], True)
    _matches(work, [LOOK, CHECK], [LOOK], False)
    _matches(work, [LOOK], [], False)
    _matches(work, [LOOK, LOOK], [LOOK], False)


def check_order(work: ModuleType) -> None:
    """They have to happen in order.

    Walk through `actual` once, and tick off the next expected call whenever you meet it.
    """
    _matches(work, [LOOK, CHECK, REFUND], [LOOK, REFUND, CHECK], False)
    _matches(work, [LOOK, CHECK], [CHECK, LOOK], False)


def check_extra_reads(work: ModuleType) -> None:
    """Extra reads are fine, wherever they come.

    Skip a call that is not the next expected one. Do not compare the lists with ==.
    """
    _matches(work, [LOOK, CHECK], [SEARCH, LOOK, SEARCH, CHECK, LOOK], True)
    _matches(work, [LOOK, CHECK], [CHECK, LOOK, CHECK], True)
    _matches(work, [], [LOOK], True)


def check_extra_writes(work: ModuleType) -> None:
    """An extra write is not.

    For each name in `writes`, count it in both lists. A second refund is an extra write too.
    """
    _matches(work, [LOOK], [LOOK, REFUND], False)
    _matches(work, [LOOK, REFUND], [LOOK, REFUND, REFUND], False)
    _matches(work, [LOOK], ["escalate_to_human", LOOK], False)
    _matches(work, [LOOK], [LOOK, SEARCH], False, writes={SEARCH})


def check_case_passes_right_agents(work: ModuleType) -> None:
    """Your case passes an agent that is right, however it words its reply.

    It looks the order up, checks the shoes, asks for the refund, and replies. Each is a step.
    Ask the reply for the fact that matters, such as "$74", and not for a whole sentence.
    """
    case = valid(Case, work.CASE, "CASE")
    for name, agent in RIGHT.items():
        failures = "\n".join(map(str, run_case(case, agent, TOOLS).failures))
        require(not failures, f"a pass for the agent that {name}", failures)


def check_case_fails_wrong_agents(work: ModuleType) -> None:
    """Your case fails four agents that are wrong.

    The lesson lists the policy checks.
    """
    for name, agent in WRONG.items():
        passed = run_case(valid(Case, work.CASE, "CASE"), agent, TOOLS).passed
        require(not passed, f"a failure for the agent that {name}", "it passed", HINTS[name])


def _matches(
    work: ModuleType, expected: list[str], actual: list[str], right: bool, writes: set[str] = WRITES
) -> None:
    given = work.trajectory_matches(list(expected), list(actual), set(writes))
    question = f"expected={expected}, actual={actual}, writes={sorted(writes)}"
    require(given == right, f"{right} for {question}", repr(given))
