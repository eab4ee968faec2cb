"""Tables in the terminal. agent/terminal.py has the basics."""

from collections.abc import Sequence

from agent.terminal import console, plain


def table(columns: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    from rich.table import Column, Table

    grid = Table(*(Column(name, overflow="fold") for name in columns), box=None)
    for row in rows:
        grid.add_row(*map(plain, row))
    console().print(grid)
