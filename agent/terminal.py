"""What a person sees. Tickets and replies are shown as text, never as markup or escape codes."""

import re
import sys
from functools import cache
from textwrap import wrap
from typing import TYPE_CHECKING

from agent.loop import Message
from agent.model.seam import Json, text_of
from agent.run import Run
from tools.ledger import Ledger
from tools.proposal import StoredAction

if TYPE_CHECKING:
    from rich.console import Console

# Control codes can move the cursor and repaint an amount; direction marks can reorder one.
_UNSAFE = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_COLOURS = {"resolved": "green", "escalated": "magenta", "error": "red"}


def plain(text: str) -> str:
    return _UNSAFE.sub(lambda found: ascii(found[0])[1:-1], text)


@cache
def console(stderr: bool = False) -> "Console":
    from rich.console import Console

    class Raising(Console):
        def on_broken_pipe(self) -> None:
            raise BrokenPipeError  # rich would go quiet, and a batch would go on unseen

    return Raising(stderr=stderr, markup=False, emoji=False, highlight=False)


def say(text: str = "", style: str = "") -> None:
    console().print(plain(text), style=style, soft_wrap=True)


def warn(text: str) -> None:
    print(plain(text), file=sys.stderr)


def field(label: str, text: str, style: str = "") -> None:
    """Later lines are indented, so a ticket's text can never pass for a line of ours."""
    lines = plain(text).split("\n")
    if console().is_terminal:
        width = max(console().width - 13, 20)
        lines = [part for line in lines for part in wrap(line, width) or [""]]
    say(f"{label:<13}" + ("\n" + " " * 13).join(lines), style)


def show_message(message: Message) -> None:
    """One message of the loop, as it happens. The reply waits until it has been checked."""
    aside = text_of(message).strip() if message.get("tool_calls") else ""
    if thought := message.get("reasoning_content") or message.get("reasoning") or aside:
        field("Thought", str(thought), "dim")
    for call in message.get("tool_calls") or []:
        field("Action", f"{call['function']['name']} {call['function']['arguments']}", "cyan")
    if message["role"] in ("tool", "user"):
        field("Observation" if message["role"] == "tool" else "Objection", text_of(message))


def show_run(run: Run) -> None:
    if run.reply:
        field("Reply", run.reply, "bold")
    if run.agent == "flow":
        field("Note", "A scripted flow: code picked the calls and composed the reply.", "dim")
    outcome = f"{run.outcome} ({run.reason})" if run.reason else run.outcome
    field("Outcome", outcome, _COLOURS.get(run.outcome, "yellow"))


def show_proposal(proposal: StoredAction) -> None:
    """As the ledger has it, and not as the model's reply tells it."""
    field("Proposal", f"{proposal.id} {proposal.status}: {proposal.describe()}", "yellow")
    if proposal.handed_over:
        field("", f"Its ticket, {proposal.ticket_id}, was handed over afterwards.")
    if proposal.decided_by:
        decision = f"by {proposal.decided_by} at {proposal.decided_at}: {proposal.decision_reason}"
        if proposal.status == "pending":
            decision += f" (approved but not {proposal.done}: approve it again)"
        field("Decided", decision)
    if proposal.message and proposal.status != "withdrawn":
        field("Tell them", proposal.message, "bold")


def with_its_conversation(proposal: StoredAction, ledger: Ledger) -> Json:
    """For whoever decides: the proposal, who wrote, and all that was said."""
    talk, conversations = proposal.conversation, ledger.conversations
    who = {"customer_id": conversations.customer(talk)}
    return who | proposal.model_dump() | {"said": conversations.said(talk)}


def show_to_approver(proposal: StoredAction, ledger: Ledger) -> None:
    whole = with_its_conversation(proposal, ledger)
    show_proposal(proposal)
    if whole["said"]:
        field("From", whole["customer_id"] or "an unknown customer")
        _show_said(whole["said"])


def _show_said(said: list[dict[str, str]]) -> None:
    for message in said:
        field(message["from"].title(), message["text"])


def show_escalation(ticket: Json) -> None:
    who = ticket["customer_id"] or "an unknown customer"
    field("Ticket", f"{ticket['ticket_id']} from {who}, at {ticket['at']}", "bold")
    field("Reason", ticket["reason"], "magenta")
    _show_said(ticket["said"] or [{"from": "text", "text": ticket["body"]}])
    if ticket["closed_at"]:
        field("Closed", f"by {ticket['closed_by']} at {ticket['closed_at']}")
