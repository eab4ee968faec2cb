"""The commands that read tickets: `run`, `guard` and `case`."""

import json
import sys
from argparse import Namespace
from collections import Counter
from contextlib import closing, suppress
from itertools import takewhile

from agent.domain import Domain, handle
from agent.model import SetupError
from agent.run import Run
from agent.terminal import field, say, show_message, show_proposal, show_run, warn
from agent.traces import as_case
from guardrails.gate import Gate, one_line, storable
from support_extras.commands import desk
from support_extras.commands._traces import Traces
from support_extras.commands.batch import in_order
from support_extras.commands.domains import domain_from
from support_extras.commands.options import model_from
from support_extras.commands.widgets import busy, show_ticket
from support_extras.inbox import Inbox
from tools.files import InputError
from tools.ticket import Ticket


def run(options: Namespace) -> int:
    domain = domain_from(options)
    conversation = getattr(options, "conversation", None)
    if conversation and options.files:
        raise InputError("--conversation takes one message, given with --text.")
    inbox, model = Inbox(options, domain), model_from(options)
    jobs = options.jobs
    jobs = 1 if model.embedded else jobs
    step_by_step = jobs == 1 and not options.json
    options.state.mkdir(parents=True, exist_ok=True)
    brake = _Brake()

    def answer(job: tuple[Ticket, Run | None, str | None]) -> tuple[Run | None, bool]:
        ticket, done, failure = job
        if done or brake.cause:
            return done, True
        try:
            if step_by_step:
                show_ticket(ticket)
            if failure:  # who wrote is not known, so the ticket goes to a person
                gate = Gate([], ticket, ledger, domain=domain.name)
                gate.error = failure
                done = handle(domain, model, ticket, gate=gate)
            elif step_by_step:
                note_stranger(domain, ticket)
                with busy(f"{model.name} is working"):
                    done = handle(
                        domain, model, ticket, ledger, conversation=conversation, watch=show_message
                    )
            else:
                done = handle(domain, model, ticket, ledger, conversation=conversation)
        except SetupError as error:
            brake.cause = SetupError(f"{error} Ticket {ticket.ticket_id} is under `escalations`.")
            if error.run:
                traces.add(error.run, one_turn=bool(conversation))
            return None, False
        traces.add(done, one_turn=bool(conversation))
        # Old failures do not count, or a few bad tickets in a row would stop every rerun too.
        if done.outcome != "error" or not traces.failed_before(ticket):
            brake.count(done)
        return done, False

    had_error, kept, file = False, 0, getattr(options, "domain", None)
    with closing(desk.open_ledger(options.state)) as ledger:
        traces = Traces(options.state, ledger)
        if options.files and not getattr(options, "again", False):
            traces.resume(domain.name)
        tickets = takewhile(lambda _: not brake.cause, inbox)
        work = ((ticket, traces.take_finished(ticket), inbox.failure) for ticket in tickets)
        for count, (done, stored) in enumerate(in_order(answer, work, jobs), 1):
            if done is None:
                continue
            had_error, kept = had_error or (done.outcome == "error" and not stored), kept + stored
            if options.json:
                print(json.dumps(done.model_dump(exclude=_ONLY_IN_THE_TRACE)), flush=True)
                if sys.stderr.isatty() and not sys.stdout.isatty():
                    warn(f"{count} done")
                continue
            if stored or not step_by_step:
                show_ticket(done.ticket)
            show_run(done)
            for proposal in done.proposals:
                show_proposal(proposal)
                if proposal.status == "pending":
                    desk.offer_decision(ledger, proposal, options.state, domain, file)
            say()
    if kept:
        warn(f"Finished earlier, and shown from {traces.path}: {kept}. --again answers them anew.")
    if brake.cause:
        raise brake.cause
    return 2 if inbox.had_bad_input else int(had_error)


_ONLY_IN_THE_TRACE = {"ticket", "messages", "calls", "usage", "domain", "started_at", "seconds"}


class _Brake:
    """Stops a batch when something is down, before every ticket has been handed to a person."""

    LIMIT = 5

    def __init__(self) -> None:
        self.cause: Exception | None = None
        self.failures: Counter[str] = Counter()

    def count(self, done: Run) -> None:
        if done.error is not None:
            kind = done.error.partition(":")[0]  # what follows may differ from ticket to ticket
            self.failures[kind] += 1
            if self.failures[kind] >= self.LIMIT:
                self.cause = self.cause or SetupError(
                    f"Stopped after {self.LIMIT} like failures in a row ({done.error}). "
                    "The same command again goes on from here."
                )
        elif done.steps:  # the guard's hand-overs say nothing of what is down
            self.failures.clear()


def case(options: Namespace) -> int:
    print(json.dumps(as_case(options.file or options.state / "traces.jsonl", options.id), indent=2))
    return 0


def guard(options: Namespace) -> int:
    domain = domain_from(options)
    inbox = Inbox(options, domain)
    had_error = False
    for ticket in inbox:
        try:
            reason = storable(domain.guard(ticket) or "") or None
        except KeyboardInterrupt:
            raise
        except BaseException as error:  # `run` would hand it over too
            reason, had_error = f"error: {one_line(error)}", True
        if inbox.failure:
            reason, had_error = f"error: {inbox.failure}", True
        if options.json:
            verdict = {"ticket_id": ticket.ticket_id, "escalate": bool(reason), "reason": reason}
            print(json.dumps(verdict))
        else:
            field("escalate" if reason else "pass", f"{ticket.ticket_id}  {reason or ''}".strip())
    return 2 if inbox.had_bad_input else int(had_error)


def note_stranger(domain: Domain, ticket: Ticket) -> None:
    known = True
    with suppress(Exception, SystemExit):  # only a hint, and no reason to lose a ticket
        known = domain.knows(ticket.customer_id)
    if not known:
        field(
            "Note", "No known customer, so nothing of theirs can be found. See --customer.", "dim"
        )
