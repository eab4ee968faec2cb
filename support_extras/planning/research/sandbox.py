"""A model's Python, run by Monty: a separate interpreter that has no files and no network."""

import re
from typing import Any

from pydantic_monty import CollectString, Monty, MontyError, ResourceLimits

from support_extras.planning.research.schemas import Printed, Python
from tools.contracts import ToolError

SECONDS, MEMORY_BYTES, OUTPUT_BYTES = 5.0, 200_000_000, 100_000


def run_python(call: Python, text: str = "") -> Printed:
    """Data goes in as variables. Pasted into the code, a web page could write the program."""
    tables = tables_in(text)
    inputs = {"text": text, "tables": tables, "rows": tables[0] if tables else []}
    inputs |= {f"n{place}": _one_number(value) for place, value in enumerate(call.numbers, 1)}
    limits: ResourceLimits = {"max_feed_duration_secs": SECONDS, "max_memory": MEMORY_BYTES}
    printed = CollectString(OUTPUT_BYTES)
    with (
        Monty(request_timeout=SECONDS + 10) as pool,  # ends a worker that ignores the limit below
        pool.checkout(limits=limits, os_policy={"sleep": "zero"}) as box,
    ):
        try:
            last = box.feed_run(call.code, inputs=inputs, print_callback=printed)
        except MontyError as error:
            return Printed(text=printed.output.strip(), error=str(error)[:500])
    shown = printed.output.strip() or ("" if last is None else str(last))  # as a notebook does
    return Printed(text=shown[:OUTPUT_BYTES])


def tables_in(markdown: str) -> list[list[dict[str, Any]]]:
    """Each table as a list of rows, with cells that are plain numbers as numbers."""
    tables = []
    for block in re.findall(r"(?:^\|.*\|$\n?){2,}", markdown, re.MULTILINE):
        lines = [re.split(r"(?<!\\)\|", line)[1:-1] for line in block.strip().split("\n")]
        del lines[1]  # the rule under the header
        cells = [[cell.strip().replace("\\|", "|") for cell in line] for line in lines]
        # Above the real header there may be a title, or the empty one that a Word table gets.
        wide = [n for n, line in enumerate(cells) if sum(map(bool, line)) > (len(line) > 2)]
        names, *rows = [line for line in cells[min(wide, default=0) :] if any(line)] or [[]]
        tables.append([dict(zip(names, map(_cell, row), strict=False)) for row in rows])
    return tables


def _cell(text: str) -> Any:
    if re.fullmatch(r"-?(0|[1-9]\d{0,17})(\.\d+)?([eE][+-]\d\d)?", text):  # 007 is a name
        return int(text) if text.removeprefix("-").isdecimal() else float(text)
    return text


def _one_number(text: str) -> Any:
    found = re.findall(r"-?\d*\.?\d+", re.sub(r"(?<=\d),(?=\d{3}\b)", "", text))
    if len(found) != 1:
        raise ToolError(f"numbers: {text[:80]!r} must hold exactly one number, in digits.")
    return float(found[0]) if "." in found[0] else int(found[0])
