"""The tables that a report is made of, the same in a terminal and on a page."""

import json
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from agent.model import Json
from agent.terminal import say
from support_extras.commands.widgets import table


class Table(NamedTuple):
    columns: Sequence[str]  # the first is also the table's title
    rows: Sequence[Sequence[str]]
    notes: Sequence[str] = ()


class Paired(NamedTuple):
    """One paired difference, at one k."""

    label: str
    k: int
    gap: Json  # from `compare.difference`


def difference_cells(gap: Json) -> list[str]:
    reading = "could be noise" if gap["could_be_noise"] else "beyond noise"
    if gap["could_be_noise"] and not gap["low"] <= 0 <= gap["high"]:
        reading = "too few tasks differ"
    return [f"{gap['difference']:+.3f}", f"{gap['low']:+.3f} to {gap['high']:+.3f}", reading]


def show(tables: Iterable[Table]) -> None:
    """Each cell on one line, so that a task's name cannot pass for a row of ours."""
    for number, (columns, rows, notes) in enumerate(tables):
        if number:
            say()
        if rows:
            table(_lines(columns), list(map(_lines, rows)))
        for note in _lines(notes):
            say(f" {note}")


def with_interval(value: float, bounds: Json) -> str:
    return f"{value:.3f} " + f"({bounds['low']:.2f}-{bounds['high']:.2f})".replace("0.", ".")


def as_text(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def some_of(names: Sequence[str], most: int = 8) -> str:
    shown = ", ".join(names[:most])
    return f"{shown} and {len(names) - most} more" if len(names) > most else shown


def _lines(texts: Sequence[str]) -> list[str]:
    return [" ".join(text.split()) for text in texts]
