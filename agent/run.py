"""The record of one ticket's run. The outcome is read from the ledger, not the model's words."""

from collections.abc import Callable
from time import perf_counter
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, Field, SerializeAsAny

from guardrails.gate import Call, Gate
from tools.ledger import read_proposal
from tools.proposal import StoredAction
from tools.ticket import Ticket

FORMAT_VERSION = 1  # of a stored run: a line of traces.jsonl
HAND_OVER_REPLY = "Thank you for writing. A member of our team will take it from here."

# "refund_proposed" is a released name: `proposed`, for the actions of tools/refund.py.
Outcome = Literal["resolved", "proposed", "refund_proposed", "escalated", "error"]


class Usage(BaseModel):
    """What one model call took. None is unknown, which is not zero."""

    seconds: float
    prompt_tokens: int | None = None  # cached ones included
    cached_tokens: int | None = None
    output_tokens: int | None = None
    first_token_seconds: float | None = None
    replayed: bool = False


class Answer(BaseModel):
    """What an agent says of its own run. What it did is read from the gate."""

    reply: str = ""
    steps: int | None = None  # model calls; None if the agent does not count them
    messages: list[dict[str, Any]] = []
    usage: list[Usage] = []
    error: str | None = None
    agent: str = ""  # "loop", or "flow" for a scripted flow. Earlier releases did not say


Agent = Callable[[Ticket, Gate], Answer]


class Run(Answer):
    version: int = FORMAT_VERSION
    ticket_id: str
    ticket: Ticket
    outcome: Outcome
    reason: str | None
    trajectory: list[str]
    calls: list[Call]
    proposals: list[Annotated[SerializeAsAny[StoredAction], BeforeValidator(read_proposal)]]
    domain: str = ""
    started_at: str | None = None
    seconds: float | None = None
    conversation: str = ""  # its id in the ledger. A lone ticket has one too, and may go on
    new_messages: int = Field(default=0, exclude=True)  # how many of `messages` are this turn's


def finish(gate: Gate, answer: Answer) -> Run:
    if isinstance(answer, Run):  # this agent has finished its own run
        return answer
    outcome: Any
    reply, calls, proposals = answer.reply, gate.own_calls(), gate.own_proposals()
    if (error := gate.error or answer.error) is not None:
        gate.hand_over(f"error: {error}")  # or nobody would ever answer this customer
        outcome, reply = "error", ""
    elif gate.handed_over is not None:
        outcome, reply = "escalated", HAND_OVER_REPLY
    else:
        outcomes = {p.outcome for p in proposals if p.status != "withdrawn"} or {"resolved"}
        outcome = outcomes.pop() if len(outcomes) == 1 else "proposed"
        gate.ledger.answered(gate.ticket, gate.kept_as)
    return Run(
        **dict(answer.model_copy(update={"reply": reply, "error": error})),
        ticket_id=gate.ticket.ticket_id,
        ticket=gate.ticket,
        outcome=outcome,
        reason=error or gate.handed_over,
        trajectory=[call.name for call in calls],
        calls=calls,
        proposals=proposals if gate.handed_over is None else gate.own_proposals(),
        domain=gate.domain,
        started_at=gate.started_at,
        seconds=perf_counter() - gate.started,
    )
