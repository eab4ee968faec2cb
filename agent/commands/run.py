"""The customer's side of the commands: `run` answers a ticket, and `case` makes it a test."""

import json
from argparse import Namespace
from contextlib import closing, suppress

from agent.commands.desk import offer_decision
from agent.commands.domains import domain_from
from agent.commands.options import model_from
from agent.domain import Domain, handle
from agent.model import Model, SetupError
from agent.run import Run
from agent.terminal import busy, field, say, show_message, show_proposal, show_run, show_ticket
from agent.traces import TRACES, add_trace, as_case
from tools.contracts import DOMAIN_ERRORS
from tools.files import InputError, validate
from tools.ledger import Ledger, open_ledger
from tools.proposal import POLICY
from tools.ticket import Ticket

_ONLY_IN_THE_TRACE = {"ticket", "messages", "calls", "usage", "domain", "started_at", "seconds"}


def run(options: Namespace) -> int:
    if options.text is None:
        raise InputError('Say what the customer wrote, with --text "...".')
    typed = {"body": options.text, "customer_id": options.customer, "order_id": options.order}
    domain, ticket = domain_from(options), validate(Ticket, typed, "--text")
    model = model_from(options)
    with closing(open_ledger(options.state)) as ledger:
        done = handle_and_trace(domain, model, ticket, ledger, options, aloud=not options.json)
        report(done, domain, ledger, options)
    return int(done.outcome == "error")


def case(options: Namespace) -> int:
    print(json.dumps(as_case(options.file or options.state / TRACES, options.id), indent=2))
    return 0


def handle_and_trace(
    domain: Domain, model: Model, ticket: Ticket, ledger: Ledger, options: Namespace, aloud: bool
) -> Run:
    """Answer a ticket and store its trace. If `aloud`, each step is shown as it happens."""
    talk = options.conversation
    try:
        if aloud:
            show_ticket(ticket)
            note_stranger(domain, ticket)
            with busy(f"{model.name} is working"):
                done = handle(domain, model, ticket, ledger, conversation=talk, watch=show_message)
        else:
            done = handle(domain, model, ticket, ledger, conversation=talk)
    except SetupError as error:
        if error.run:
            add_trace(options.state, ledger, error.run)
            ticket = error.run.ticket
        raise SetupError(f"{error} Ticket {ticket.ticket_id} is under `escalations`.") from None
    if not done.answered_before:
        add_trace(options.state, ledger, done)
    return done


def report(done: Run, domain: Domain, ledger: Ledger, options: Namespace) -> None:
    if options.json:
        print(json.dumps(done.model_dump(exclude=_ONLY_IN_THE_TRACE)), flush=True)
        return
    show_run(done)
    for proposal in done.proposals:
        told = proposal.decided_by == POLICY  # by the reply
        show_proposal(proposal.model_copy(update={"message": None}) if told else proposal)
        if proposal.status == "pending":
            offer_decision(proposal, domain, ledger, options)
    say()


def note_stranger(domain: Domain, ticket: Ticket) -> None:
    with suppress(*DOMAIN_ERRORS):  # only a hint, and no reason to lose a ticket
        if not domain.knows(ticket.customer_id):
            hint = "No known customer, so nothing of theirs can be found. See --customer."
            field("Note", hint, "dim")
