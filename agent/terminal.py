"""What a person sees. Tickets and replies are shown as text, never as markup or escape codes."""

import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from itertools import zip_longest
from textwrap import wrap
from typing import TYPE_CHECKING

from agent.loop import Message
from agent.memory import is_the_customers
from agent.model.seam import text_of
from agent.run import Run
from guardrails.claims import NOT_SENT, UPDATE
from tools.proposal import StoredAction
from tools.ticket import Ticket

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


@contextmanager
def busy(text: str) -> Iterator[None]:
    """A spinner, where there is a terminal to show it."""
    if sys.stdout.isatty():
        from rich.text import Text

        with console().status(Text(plain(text))):
            yield
    else:
        yield


def show_ticket(ticket: Ticket) -> None:
    more = "... (the trace has the rest)" if len(ticket.text) > 1000 else ""
    field("Ticket", f"{ticket.ticket_id}\n{ticket.text[:1000]}{more}", "bold")


def show_message(message: Message) -> None:
    """One message of the loop, as it happens. The reply waits until it has been checked."""
    aside = text_of(message).strip() if message.get("tool_calls") else ""
    if thought := message.get("reasoning_content") or message.get("reasoning") or aside:
        field("Thought", str(thought), "dim")
    for call in message.get("tool_calls") or []:
        field("Action", f"{call['function']['name']} {call['function']['arguments']}", "cyan")
    if message["role"] in ("tool", "user"):
        field("Observation" if message["role"] == "tool" else "Objection", text_of(message))


def show_steps(run: Run) -> None:
    """A finished run from its first message on, with any reply that was not sent."""
    messages = [message for message in run.messages if message["role"] != "system"]
    for message, following in zip_longest(messages, messages[1:]):
        text = text_of(message)
        typed = message["role"] == "user" and text in run.ticket.body  # even if it looks like ours
        if typed or is_the_customers(message):
            field("Customer", text)
        elif message["role"] == "user" and text.startswith(UPDATE):
            field("Decision", text)
        else:
            show_message(message)
        if message["role"] == "assistant" and not message.get("tool_calls"):
            if following and not text_of(following).startswith(NOT_SENT):
                field("Reply", text, "bold")  # of an earlier turn
            elif following or text != run.reply:
                field("Not sent", text, "red")
    # Someone else's agent stores no messages, but the gate saw its calls.
    for call in [] if any(message["role"] == "tool" for message in messages) else run.calls:
        field("Action", f"{call.name} {call.arguments}", "cyan")
        field("Observation", call.observation)
    show_run(run)


def show_run(run: Run) -> None:
    if run.reply:
        field("Reply", run.reply, "bold")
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
            decision += " (approved but not carried out: approve it again)"
        field("Decided", decision)
    if proposal.message and proposal.status != "withdrawn":
        field("Tell them", proposal.message, "bold")


def show_said(said: list[dict[str, str]]) -> None:
    for message in said:
        field(message["from"].title(), message["text"])
