"""The staff's side of the command line: proposals, decisions and hand-overs."""

import json
import sys
from argparse import Namespace
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

from agent.commands.domains import domain_from
from agent.commands.options import login
from agent.domain import Domain
from agent.model import Json
from agent.terminal import field, say, show_proposal, show_said, warn
from guardrails import approval
from tools.files import InputError
from tools.ledger import STATE, Ledger, open_ledger
from tools.proposal import StoredAction

# --- Proposals ---


def approvals(options: Namespace) -> int:
    name = domain_from(options).name if options.domain else None
    with closing(_stored_ledger(options.state)) as ledger:
        proposals = [p for p in ledger.proposals() if options.all or p.status == "pending"]
        proposals = [proposal for proposal in proposals if name in (None, proposal.domain)]
        for proposal in proposals:
            _show_to_approver(proposal, ledger, options.json)
    if not proposals and not options.json:
        say(f"No proposals are waiting in {options.state}.")
    return 0


def approve(options: Namespace) -> int:
    domain, who = domain_from(options), options.by or login()
    with closing(_stored_ledger(options.state)) as ledger:
        details = ledger.get(options.id).details
        changes = dict(_change(text, details) for text in options.set)
        done = domain.approve(ledger, options.id, who, options.reason, changes)
        _show_to_approver(done, ledger, options.json)
    return 0


def deny(options: Namespace) -> int:
    domain_from(options)  # a denial runs none of its code, but a mistyped file should be told
    who, reason = options.by or login(), options.reason or "no reason given"
    with closing(_stored_ledger(options.state)) as ledger:
        _show_to_approver(approval.deny(ledger, options.id, who, reason), ledger, options.json)
    return 0


def offer_decision(
    proposal: StoredAction, domain: Domain, ledger: Ledger, options: Namespace
) -> None:
    """In a terminal, ask at once. Only an explicit yes counts; anything unclear leaves it be."""
    ledger.conversations.mark_shown("approvals", proposal.id)
    _show_earlier(_carried_out_before(proposal, ledger))
    word = ""
    if sys.stdin.isatty() and sys.stdout.isatty():
        _drop_typed_ahead()
        with suppress(EOFError, UnicodeError):
            word = input("Approve? Type yes to approve, no to deny, or Enter to decide later: ")
    word = word.strip().lower()
    try:
        if word in ("y", "yes"):
            show_proposal(domain.approve(ledger, proposal.id, login(), "decided at the prompt"))
        elif word in ("n", "no"):
            show_proposal(approval.deny(ledger, proposal.id, login(), "decided at the prompt"))
        else:
            where = "" if options.state == STATE else f' --state "{options.state}"'
            where += f' --domain "{options.domain}"' if options.domain else ""
            say(f"Nothing is done until: {options.program} approve {proposal.id}{where}", "dim")
    except approval.Refused as refusal:
        warn(f"refused: {refusal}")


def _change(text: str, details: Json) -> tuple[str, Any]:
    """NAME=VALUE as people type it. Text needs no quotes, and a list needs no brackets."""
    name, equals, value = (part.strip() for part in text.partition("="))
    if not equals:
        raise InputError(f"--set: expected NAME=VALUE, got {text!r}.")
    old = details.get(name)
    if isinstance(old, str):
        return name, value
    if isinstance(old, list) and not value.startswith("["):
        return name, [value] if value in old else [part.strip() for part in value.split(",")]
    try:
        return name, json.loads(value)
    except ValueError:
        return name, value


def _show_to_approver(proposal: StoredAction, ledger: Ledger, as_json: bool) -> None:
    """The proposal, with all that bears on it: a take-back may have come in any ticket."""
    talk, conversations = proposal.conversation, ledger.conversations
    conversations.mark_shown("approvals", proposal.id)
    customer, said = conversations.customer(talk), conversations.said(talk)
    waits = proposal.status == "pending"
    since = conversations.written_since(talk) if waits else []
    earlier = _carried_out_before(proposal, ledger) if waits else []
    if as_json:
        more = {"said": said, "written_since": since, "carried_out_before": earlier}
        print(json.dumps({"customer_id": customer} | proposal.model_dump() | more))
        return
    show_proposal(proposal)
    if said:
        field("From", customer or "an unknown customer")
    show_said(said)
    for text in since:
        field("Wrote since", text, "bold")
    _show_earlier(earlier)


def _carried_out_before(proposal: StoredAction, ledger: Ledger) -> list[str]:
    theirs = ledger.proposals_by(proposal.asked_by, proposal.domain, proposal.conversation)
    done = [p for p in theirs if p.performed and p.conversation]
    return [f"{p.id} {p.status} at {p.decided_at}: {p.in_words()}" for p in done[-10:]]


def _show_earlier(earlier: list[str]) -> None:
    if earlier:
        field("Earlier", "\n".join(earlier))


def _drop_typed_ahead() -> None:
    """What was typed before a question appeared is no answer to it."""
    if sys.platform == "win32":
        import msvcrt

        while msvcrt.kbhit():
            msvcrt.getwch()
    else:
        import termios

        with suppress(termios.error, OSError):
            termios.tcflush(sys.stdin, termios.TCIFLUSH)


# --- Hand-overs ---


def escalations(options: Namespace) -> int:
    with closing(_stored_ledger(options.state)) as ledger:
        tickets = ledger.escalations() + (ledger.escalations(closed=True) if options.all else [])
    for ticket in tickets:
        _show_escalation(ticket, options.json)
    if not tickets and not options.json:
        say(f"No tickets are waiting for a person in {options.state}.")
    return 0


def close(options: Namespace) -> int:
    with closing(_stored_ledger(options.state)) as ledger:
        for ticket in ledger.hand_overs.close(options.id, options.by or login()):
            _show_escalation(ticket, options.json)
    return 0


def _show_escalation(ticket: Json, as_json: bool) -> None:
    if as_json:
        print(json.dumps(ticket))
        return
    who = ticket["customer_id"] or "an unknown customer"
    field("Ticket", f"{ticket['ticket_id']} from {who}, at {ticket['at']}", "bold")
    field("Conversation", ticket["conversation"], "dim")
    field("Reason", ticket["reason"], "magenta")
    show_said(ticket["said"])
    if ticket["closed_at"]:
        field("Closed", f"by {ticket['closed_by']} at {ticket['closed_at']}")


def _stored_ledger(state: Path) -> Ledger:
    """To find nothing in a mistyped folder would pass for "nothing is waiting"."""
    if state.is_file() or (state / "ledger.sqlite").exists():
        return open_ledger(state)
    why = "no ticket has been run from this folder" if state == STATE else "check --state"
    warn(f"warning: There is no ledger in {state}: {why}.")
    return Ledger()
