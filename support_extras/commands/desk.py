"""The commands for the person in charge: proposals, decisions and hand-overs."""

import json
import sys
from argparse import Namespace
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

from agent.domain import Domain
from agent.options import login
from agent.terminal import (
    say,
    show_escalation,
    show_proposal,
    show_to_approver,
    warn,
    with_its_conversation,
)
from guardrails import approval
from support_extras.commands.domains import domain_from
from support_extras.commands.widgets import drop_typed_ahead
from tools.files import InputError
from tools.ledger import Ledger
from tools.proposal import StoredAction

USUAL_STATE = Path(".support-agent")


def open_ledger(state: Path) -> Ledger:
    """Where nothing has run yet, an empty ledger, and no folder is left behind."""
    if state.is_file():
        raise InputError(f"--state names a folder, but {state} is a file.")
    return Ledger(state / "ledger.sqlite" if state.exists() else None)


def _stored_ledger(state: Path) -> Ledger:
    """To find nothing in a mistyped folder would pass for "nothing is waiting"."""
    if state.is_file() or (state / "ledger.sqlite").exists():
        return open_ledger(state)
    why = "no ticket has been run from this folder" if state == USUAL_STATE else "check --state"
    warn(f"warning: There is no ledger in {state}: {why}.")
    return Ledger()


def approvals(options: Namespace) -> int:
    name = domain_from(options).name if getattr(options, "domain", None) else None
    with closing(_stored_ledger(options.state)) as ledger:
        proposals = [p for p in ledger.proposals() if options.all or p.status == "pending"]
        proposals = [proposal for proposal in proposals if name in (None, proposal.domain)]
        for proposal in proposals:
            _show(proposal, ledger, options.json)
    if not proposals and not options.json:
        say(f"No proposals are waiting in {options.state}.")
    return 0


def approve(options: Namespace) -> int:
    return _decide(domain_from(options).approve, options)


def deny(options: Namespace) -> int:
    if getattr(options, "domain", None):
        domain_from(options)  # a denial runs none of its code, but a mistyped file should be told
    return _decide(approval.deny, options)


def offer_decision(
    ledger: Ledger,
    proposal: StoredAction,
    state: Path,
    domain: Domain | None = None,
    file: Path | None = None,
) -> None:
    """In a terminal, ask at once. Only an explicit yes counts; anything unclear leaves it be."""
    answer = ""
    if sys.stdin.isatty() and sys.stdout.isatty():
        drop_typed_ahead()
        try:
            answer = input("Approve? Type yes to approve, no to deny, or Enter to decide later: ")
        except (EOFError, UnicodeError):
            say()
    if (word := answer.strip().lower()) in ("y", "yes", "n", "no"):
        domain = domain or domain_from(Namespace(domain=file))
        decide: Callable[..., StoredAction] = (
            domain.approve if word in ("y", "yes") else approval.deny
        )
        try:
            show_proposal(decide(ledger, proposal.id, login(), "decided at the prompt"))
        except approval.Refused as refusal:
            warn(f"refused: {refusal}")
    else:
        where = "" if state == USUAL_STATE else f' --state "{state}"'
        where += f' --domain "{file}"' if file else ""
        say(f"Nothing is {proposal.done} until: support-agent approve {proposal.id}{where}", "dim")


def escalations(options: Namespace) -> int:
    with closing(_stored_ledger(options.state)) as ledger:
        tickets = ledger.escalations()
        tickets += ledger.escalations(closed=True) if getattr(options, "all", False) else []
    for ticket in tickets:
        if options.json:
            print(json.dumps(ticket))
        else:
            show_escalation(ticket)
    if not tickets and not options.json:
        say(f"No tickets are waiting for a person in {options.state}.")
    return 0


def close(options: Namespace) -> int:
    with closing(_stored_ledger(options.state)) as ledger:
        ledger.close_escalation(options.id, options.by or login())
    say(f"Closed {options.id}.")
    return 0


def _decide(decide: Callable[..., StoredAction], options: Namespace) -> int:
    reason = [options.reason] if options.reason else []
    with closing(_stored_ledger(options.state)) as ledger:
        try:
            _show(decide(ledger, options.id, options.by or login(), *reason), ledger, options.json)
        except approval.Refused as refusal:
            warn(f"refused: {refusal}")
            if "belongs to the domain" in str(refusal):
                warn("Give that domain's file with --domain.")
            return 1
    return 0


def _show(proposal: StoredAction, ledger: Ledger, as_json: bool) -> None:
    if as_json:
        print(json.dumps(with_its_conversation(proposal, ledger)))
    else:
        show_to_approver(proposal, ledger)
