"""The record of one turn. The outcome is read from the ledger, not from the model's words."""

from typing import Any

from pydantic import BaseModel, Field

from guardrails.gate import Call
from tools.proposal import StoredAction
from tools.ticket import Ticket

FORMAT_VERSION = 1  # of a stored run: a line of traces.jsonl


class Usage(BaseModel):
    """What one model call took. None is unknown, which is not zero."""

    seconds: float
    prompt_tokens: int | None = None  # cached ones included
    cached_tokens: int | None = None
    output_tokens: int | None = None
    first_token_seconds: float | None = None
    replayed: bool = False


class Run(BaseModel):
    """Filled in as the turn goes, so that an error loses none of the trace."""

    version: int = FORMAT_VERSION
    ticket_id: str
    ticket: Ticket
    domain: str = ""
    conversation: str = ""  # its id in the ledger. A lone ticket has one too, and may go on
    outcome: str = "resolved"  # or "proposed" (an action may rename that), "escalated", "error"
    reply: str = ""
    reason: str | None = None  # why a person has the ticket
    error: str | None = None
    answered_before: bool = False  # another turn took this message, and `reply` is that turn's
    steps: int | None = None  # the loop's model calls; None if the agent does not count them
    messages: list[dict[str, Any]] = []  # all that the model read and wrote
    remembered: int = Field(default=0, exclude=True)  # how many of them are earlier turns'
    calls: list[Call] = []
    trajectory: list[str] = []  # their names
    proposals: list[StoredAction] = []
    usage: list[Usage] = []  # of every model call, the claim check's too
    agent: str = ""  # "loop", unless someone else's agent answered
    started_at: str | None = None
    seconds: float | None = None
