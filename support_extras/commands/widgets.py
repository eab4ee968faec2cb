"""Tables, a spinner and the like, for the full commands. agent/terminal.py has the basics."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress

from agent.terminal import console, field, plain
from tools.ticket import Ticket


def table(columns: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    from rich.table import Column, Table

    grid = Table(*(Column(name, overflow="fold") for name in columns), box=None)
    for row in rows:
        grid.add_row(*map(plain, row))
    console().print(grid)


@contextmanager
def busy(text: str) -> Iterator[None]:
    """A spinner, where there is a terminal to show it."""
    if sys.stdout.isatty():
        from rich.text import Text

        with console().status(Text(plain(text))):
            yield
    else:
        yield


def drop_typed_ahead() -> None:
    """What was typed before a question appeared is no answer to it."""
    if sys.platform == "win32":
        import msvcrt

        while msvcrt.kbhit():
            msvcrt.getwch()
    else:
        import termios

        with suppress(termios.error, OSError):
            termios.tcflush(sys.stdin, termios.TCIFLUSH)


def show_ticket(ticket: Ticket) -> None:
    more = "... (the trace has the rest)" if len(ticket.text) > 1000 else ""
    field("Ticket", f"{ticket.ticket_id}\n{ticket.text[:1000]}{more}", "bold")
