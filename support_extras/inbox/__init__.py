"""The tickets that a command was given, in files or as `--text`."""

from argparse import Namespace
from collections.abc import Iterator

from agent.domain import Domain
from agent.terminal import warn
from support_extras.inbox.mail import Skipped
from support_extras.inbox.tickets import read_tickets
from tools.contracts import DOMAIN_ERRORS, one_line
from tools.files import InputError, validate
from tools.ticket import Ticket


class Inbox:
    """A bad ticket is reported, and the rest go on."""

    def __init__(self, options: Namespace, domain: Domain | None = None) -> None:
        if bool(options.files) == (options.text is not None):
            raise InputError('Give either ticket files or --text "...".')
        if options.files and (options.customer or options.order):
            raise InputError("--customer and --order go with --text; a file names its own.")
        self.options, self.had_bad_input = options, False
        self.domain = domain
        self.failure: str | None = None  # what `knows` raised while the latest ticket was read

    def __iter__(self) -> Iterator[Ticket]:
        options = self.options
        if options.text is not None:
            typed = dict(body=options.text, customer_id=options.customer, order_id=options.order)
            yield validate(Ticket, typed, "--text")
        for path in options.files:
            for ticket in read_tickets(path, self._knows):
                if isinstance(ticket, Skipped):
                    warn(f"note: {ticket}")
                elif isinstance(ticket, InputError):
                    warn(f"error: {ticket}")
                    self.had_bad_input = True
                else:
                    yield ticket
                self.failure = None

    def _knows(self, customer_id: str) -> bool:
        try:
            return not self.domain or self.domain.knows(customer_id)
        except DOMAIN_ERRORS as error:
            self.failure = f"knows raised {one_line(error)}"
            return True  # so that no other sender is tried, and none is called unknown
