"""The commands that read ticket files: `run FILE…`, which can resume, and `guard`."""

import json
import sys
from argparse import Namespace
from collections import Counter, defaultdict
from contextlib import closing
from dataclasses import replace
from hashlib import sha256
from itertools import takewhile
from pathlib import Path
from typing import Any, NoReturn

from agent.commands import run as one
from agent.commands.domains import domain_from
from agent.commands.options import model_from
from agent.domain import Domain
from agent.model import SetupError
from agent.run import Run
from agent.terminal import field, show_ticket, warn
from agent.traces import TRACES, rows
from support_extras.commands.batch import in_order
from support_extras.inbox import Inbox
from tools.contracts import DOMAIN_ERRORS, one_line, storable
from tools.escalations import A_LATER_ANSWER
from tools.files import InputError, validate
from tools.ledger import Ledger, open_ledger
from tools.storing import create_private
from tools.ticket import Ticket


def run(options: Namespace) -> int:
    if not options.files and options.text is not None:
        return one.run(options)
    if options.conversation:
        raise InputError("--conversation takes one message, given with --text.")
    domain = domain_from(options)
    inbox, model = Inbox(options, domain), model_from(options)
    jobs = 1 if model.embedded else options.jobs
    aloud, brake = jobs == 1 and not options.json, _Brake()

    def answer(job: tuple[Ticket, Domain, Run | None]) -> tuple[Run | None, bool]:
        """The ticket's run, and whether that is a stored one."""
        ticket, its_domain, stored = job
        if stored or brake.cause:
            return stored, True
        try:
            done = one.handle_and_trace(its_domain, model, ticket, ledger, options, aloud)
        except SetupError as error:
            brake.cause = error
            return None, False
        # Old failures do not count, or a few bad tickets in a row would stop every rerun too.
        if done.outcome != "error" or not earlier.failed(ticket):
            brake.count(done)
        return done, False

    had_error, kept = False, 0
    with closing(open_ledger(options.state)) as ledger:
        earlier = _Earlier(options.state / TRACES, ledger, None if options.again else domain.name)
        tickets = takewhile(lambda _: not brake.cause, inbox)
        work = ((t, _or_failing(domain, inbox.failure), earlier.take(t)) for t in tickets)
        for count, (done, stored) in enumerate(in_order(answer, work, jobs), 1):
            if done is None:
                continue
            had_error, kept = had_error or (done.outcome == "error" and not stored), kept + stored
            if not options.json and (stored or not aloud):
                show_ticket(done.ticket)
            one.report(done, domain, ledger, options)
            if options.json and sys.stderr.isatty() and not sys.stdout.isatty():
                warn(f"{count} done")
    if kept:
        warn(f"Finished earlier, and shown from {earlier.path}: {kept}. --again answers them anew.")
    if brake.cause:
        raise brake.cause
    return 2 if inbox.had_bad_input else int(had_error)


def guard(options: Namespace) -> int:
    domain = domain_from(options)
    inbox, had_error = Inbox(options, domain), False
    for ticket in inbox:
        try:
            reason = storable(_or_failing(domain, inbox.failure).guard(ticket) or "") or None
        except DOMAIN_ERRORS as error:  # `run` would hand it over too
            reason, had_error = f"error: {one_line(error)}", True
        if options.json:
            verdict = {"ticket_id": ticket.ticket_id, "escalate": bool(reason), "reason": reason}
            print(json.dumps(verdict))
        else:
            field("escalate" if reason else "pass", f"{ticket.ticket_id}  {reason or ''}".strip())
    return 2 if inbox.had_bad_input else int(had_error)


def _or_failing(domain: Domain, failure: str | None) -> Domain:
    """If who wrote could not be found out, the ticket ends in an error and goes to a person."""

    def fail(ticket: Ticket) -> NoReturn:
        raise LookupError(failure)

    return replace(domain, guard=fail) if failure else domain


class _Earlier:
    """A domain's runs in the traces. An error is not finished until a person closes it."""

    def __init__(self, path: Path, ledger: Ledger, domain: str | None) -> None:
        self.path, self.ledger = path, ledger
        create_private(path)
        path.open("ab").close()  # fail before any model is asked
        self._finished: dict[bytes, list[int]] = defaultdict(list)  # where a ticket's runs start
        self._errors: dict[bytes, int] = {}
        for start, row in rows(path) if domain else []:
            if row.get("domain") == domain and isinstance(row.get("ticket"), dict):
                if row.get("outcome") == "error":
                    self._errors[_key(row["ticket"])] = start
                else:
                    self._finished[_key(row["ticket"])].append(start)
        for closed in ledger.escalations(closed=True) if self._errors else []:
            if closed["closed_by"] != A_LATER_ANSWER and _key(closed) in self._errors:
                self._finished.setdefault(_key(closed), [self._errors[_key(closed)]])

    def take(self, ticket: Ticket) -> Run | None:
        """The latest stored run, with its proposals as they are now. Each is given out once."""
        if not (starts := self._finished.get(_key(vars(ticket)))):
            return None
        with self.path.open("rb") as file:
            file.seek(starts.pop())
            run = validate(Run, json.loads(file.readline()), str(self.path))
        try:
            run.proposals = [self.ledger.get(proposal.id) for proposal in run.proposals]
        except InputError:  # the ledger was deleted, so they have to be proposed again
            return None
        return run

    def failed(self, ticket: Ticket) -> bool:
        return _key(vars(ticket)) in self._errors


def _key(ticket: dict[str, Any]) -> bytes:
    return sha256(json.dumps([ticket.get(name) for name in Ticket.model_fields]).encode()).digest()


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
