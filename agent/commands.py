"""The short command: answer a ticket on a server, decide on proposals, and see the hand-overs."""

import json
import os
from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Sequence
from contextlib import closing
from pathlib import Path

from agent.domain import Domain, handle
from agent.options import add_request_options, exit_status, login, words
from agent.terminal import (
    say,
    show_escalation,
    show_message,
    show_proposal,
    show_run,
    show_to_approver,
    warn,
    with_its_conversation,
)
from agent.traces import as_case, turn_line
from guardrails.approval import deny
from tools.files import validate
from tools.ledger import Ledger
from tools.proposal import StoredAction
from tools.storing import append_line
from tools.ticket import Ticket

Command = Callable[[Domain, Ledger, Namespace], int]


def main(
    domain: Domain,
    name: str,
    argv: Sequence[str] | None = None,
    state: Path = Path(".support-agent"),
    epilog: str | None = None,
) -> int:
    top = ArgumentParser(name, epilog=epilog)
    commands = top.add_subparsers(required=True, metavar="COMMAND")

    def command(word: str, function: Command, about: str) -> ArgumentParser:
        sub = commands.add_parser(word, help=about, description=about)
        sub.set_defaults(command=function)
        sub.add_argument("--state", type=Path, default=state, help="the ledger's folder")
        sub.add_argument("--json", action="store_true", help="print one JSON object a line")
        return sub

    run = command("run", _run, "answer a ticket")
    run.add_argument("--text", required=True, help="what the customer wrote")
    run.add_argument("--customer", help="who writes")
    run.add_argument("--model", default=os.environ.get("AGENT_MODEL"), help="one on your server")
    about = "any id of yours: messages that have the same one share a memory"
    run.add_argument("--conversation", type=words, metavar="ID", help=about)
    add_request_options(run)
    case = command("case", _case, "print a stored run as a case to edit")
    case.add_argument("id", nargs="?", help="a ticket's or a conversation's (default: the latest)")
    command("approvals", _approvals, "list the proposals that wait for a decision")
    approve = command("approve", _approve, "carry a proposal out")
    decline = command("deny", _deny, "decline a proposal")
    command("escalations", _escalations, "list the tickets that wait for a person")
    close = command("close", _close, "take a ticket off that list")
    for sub in approve, decline, close:
        sub.add_argument("id", type=words)
        sub.add_argument("--by", type=words, help="who decides (default: your login name)")
    approve.add_argument("--reason", type=words, default="approved as proposed")
    decline.add_argument("--reason", type=words, default="no reason given")
    return exit_status(lambda: _with_ledger(domain, top.parse_args(argv)))


def _with_ledger(domain: Domain, options: Namespace) -> int:
    file = options.state / "ledger.sqlite"
    if options.command is _run:
        options.state.mkdir(parents=True, exist_ok=True)
    missing = options.command is not _run and not file.exists()
    if missing:  # to find nothing in a mistyped folder would pass for "nothing waits"
        warn(f"warning: There is no ledger in {options.state}. Run a ticket, or check --state.")
    with closing(Ledger(None if missing else file)) as ledger:
        return int(options.command(domain, ledger, options))


def _run(domain: Domain, ledger: Ledger, options: Namespace) -> int:
    from agent.model.hosted import hosted_model  # the SDK is slow to import

    ticket = validate(Ticket, {"body": options.text, "customer_id": options.customer}, "--text")
    model = hosted_model(options.model, dict(options.param), options.timeout)
    watch = (lambda message: None) if options.json else show_message
    run = handle(domain, model, ticket, ledger, conversation=options.conversation, watch=watch)
    line = turn_line(run) if options.conversation else run.model_dump_json()
    with ledger.transaction():  # processes that share the folder take turns
        append_line(options.state / "traces.jsonl", line)
    if options.json:
        print(json.dumps(run.model_dump()))
    else:
        show_run(run)
        for proposal in run.proposals:
            show_proposal(proposal)
    return int(run.outcome == "error")


def _case(domain: Domain, ledger: Ledger, options: Namespace) -> int:
    print(json.dumps(as_case(options.state / "traces.jsonl", options.id), indent=2))
    return 0


def _approvals(domain: Domain, ledger: Ledger, options: Namespace) -> int:
    pending = [proposal for proposal in ledger.proposals() if proposal.status == "pending"]
    for proposal in pending:
        _show(proposal, ledger, options)
    if not pending and not options.json:
        say(f"No proposals are waiting in {options.state}.")
    return 0


def _approve(domain: Domain, ledger: Ledger, options: Namespace) -> int:
    _show(
        domain.approve(ledger, options.id, options.by or login(), options.reason), ledger, options
    )
    return 0


def _deny(domain: Domain, ledger: Ledger, options: Namespace) -> int:
    _show(deny(ledger, options.id, options.by or login(), options.reason), ledger, options)
    return 0


def _escalations(domain: Domain, ledger: Ledger, options: Namespace) -> int:
    waiting = ledger.escalations()
    for escalation in waiting:
        if options.json:
            print(json.dumps(escalation))
        else:
            show_escalation(escalation)
    if not waiting and not options.json:
        say(f"No tickets are waiting for a person in {options.state}.")
    return 0


def _close(domain: Domain, ledger: Ledger, options: Namespace) -> int:
    ledger.close_escalation(options.id, options.by or login())
    return _escalations(domain, ledger, options)


def _show(proposal: StoredAction, ledger: Ledger, options: Namespace) -> None:
    if options.json:
        print(json.dumps(with_its_conversation(proposal, ledger)))
    else:
        show_to_approver(proposal, ledger)
