"""Let a simulated customer and the agent talk, then grade where they ended up.

There are many good routes through a conversation, so the route is not graded.
"""

from collections.abc import Callable, Sequence
from contextlib import closing
from time import perf_counter
from typing import TYPE_CHECKING, NamedTuple

from agent.conversation import Conversation
from agent.model import Model, ModelError
from agent.run import Run, finish
from eval.checks import Failure, says
from eval.runner import Result
from guardrails.gate import Gate
from support_extras.conversations.cases import ConversationCase
from support_extras.conversations.customer import GREETING, Customer
from tools.ledger import Ledger
from tools.refund import dollars, refunds
from tools.shop.tools import support_tools
from tools.ticket import Ticket

if TYPE_CHECKING:
    from support_extras.released.agent import SupportAgent

Speak = Callable[[str], str | None]  # the customer: hears a reply, then writes or leaves
Send = Callable[[str], Run]  # the agent: answers one message, and remembers the earlier ones
Facts = Sequence[Sequence[str]]  # each fact is a list of wordings, of which any will do


class EndState(NamedTuple):
    """What the ledger holds. One refund of two items is the same as two refunds of one."""

    outcome: str
    amount_cents: int = 0
    items: tuple[str, ...] = ()  # sorted, in lower case


def converse(speak: Speak, send: Send) -> list[Run]:
    """Take turns until the customer leaves or a person takes over. One run for each turn."""
    runs: list[Run] = []
    heard = GREETING
    while (text := speak(heard)) is not None:
        runs.append(send(text))
        if runs[-1].outcome in ("escalated", "error"):
            break
        heard = runs[-1].reply  # the reply alone: a customer sees no thought and no tool call
    return runs


def reward(expected: EndState, actual: EndState, facts: Facts, replies: Sequence[str]) -> int:
    """1 or 0: the ledger is right, times every fact was said in one reply or another."""
    told = all(any(says(reply, wording) for reply in replies for wording in fact) for fact in facts)
    return int(actual == expected) * int(told)


def expected_state(case: ConversationCase) -> EndState:
    if not (refund := case.expected_refund):
        return EndState(case.expected_outcome)
    return EndState(case.expected_outcome, refund.amount_cents, _names(refund.items))


def end_state(run: Run) -> EndState:
    items = [item for proposal in refunds(run.proposals) for item in proposal.items]
    return EndState(run.outcome, sum(p.amount_cents for p in refunds(run.proposals)), _names(items))


def run_conversation(
    case: ConversationCase,
    agent: "SupportAgent",
    customer_model: Model,
    trial: int = 0,
    converse: Callable[[Speak, Send], list[Run]] = converse,
    reward: Callable[[EndState, EndState, Facts, Sequence[str]], int] = reward,
) -> Result:
    """`play`, for the agent of release 0.1."""

    def start(ticket: Ticket, ledger: Ledger) -> Conversation:
        return Conversation(agent, Gate(support_tools(agent.shop, ticket, ledger), ticket, ledger))

    return play(case, start, customer_model, trial, converse, reward)


def play(
    case: ConversationCase,
    start: Callable[[Ticket, Ledger], Conversation],
    customer_model: Model,
    trial: int = 0,
    converse: Callable[[Speak, Send], list[Run]] = converse,
    reward: Callable[[EndState, EndState, Facts, Sequence[str]], int] = reward,
) -> Result:
    ticket = Ticket(ticket_id=case.case_id, customer_id=case.customer_id, body="(no message)")
    customer, started = Customer(customer_model, case.brief), perf_counter()
    with closing(Ledger()) as ledger:
        conversation = start(ticket, ledger)
        gate = conversation.gate
        try:
            runs = converse(customer.speak, conversation.send)
        except ModelError as error:  # the agent keeps its own errors, so this is the customer's
            customer.slips.append(f"its model failed: {error}")
            broken = {"error": f"the customer's model: {error}"}
            runs = [finish(gate, conversation.so_far.model_copy(update=broken))]
    expected, run = expected_state(case), runs[-1]
    replies = [turn.reply for turn in runs]
    passed = reward(expected, end_state(run), case.communicate, replies) == 1
    failures = _explain(expected, run, case.communicate, replies)
    # A slip never turns a failure into a pass. It says that the trial was no fair test.
    slips = [Failure(check="customer", expected="its brief", actual=s) for s in customer.slips]
    unfair = [f"the whole brief: the customer's {slip}" for slip in customer.slips]
    return Result(
        case_id=case.case_id,
        bucket=case.bucket,
        trial=trial,
        passed=passed,
        failures=[] if passed else slips + failures,
        not_checked=unfair if passed else [],
        write_tools=[tool.name for tool in gate.tools if tool.writes],
        seconds=perf_counter() - started,
        run=run,
    )


def blame(results: Sequence[Result]) -> str:
    """Whose failures they were, as far as the checks on the customer can tell."""
    failed = [result for result in results if not result.passed]
    unfair = sum(any(f.check == "customer" for f in result.failures) for result in failed)
    return (
        f"Failures: {len(failed) - unfair} by the agent, "
        f"{unfair} where the simulated customer left its brief"
    )


def _explain(expected: EndState, run: Run, facts: Facts, replies: list[str]) -> list[Failure]:
    found, actual = [], end_state(run)
    if actual.outcome != expected.outcome:
        outcome = f"{run.outcome} ({run.reason})" if run.reason else run.outcome
        found.append(("outcome", expected.outcome, outcome))
    if _refund(actual) != _refund(expected):
        found.append(("refund", _refund(expected), _refund(actual)))
    if untold := [fact[0] for fact in facts if not reward(actual, actual, [fact], replies)]:
        found.append(("communicate", " and ".join(map(repr, untold)), str(replies)))
    return [Failure(check=check, expected=wanted, actual=got) for check, wanted, got in found]


def _refund(state: EndState) -> str:
    what = f"{dollars(state.amount_cents)} for {', '.join(state.items)}"
    return what if state.items else "no refund"


def _names(items: Sequence[str]) -> tuple[str, ...]:
    return tuple(sorted(item.lower() for item in items))
