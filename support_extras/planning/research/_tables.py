"""Spreadsheets and CSV files as Markdown tables, with each cell as it was typed.

Not through markitdown, which reads 007 as 7, drops NA and takes every CSV to use commas.
"""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import closing
from datetime import datetime
from io import BytesIO, StringIO
from itertools import islice
from typing import Any

from tools.files import MAX_FIELDS, MAX_FILE_BYTES

MAX_CELLS = 2_000_000
Rows = Iterable[Iterable[str]]


def from_csv(text: str) -> str:
    csv.field_size_limit(MAX_FILE_BYTES)
    named = re.match(r"sep=(.)\r?\n", text)  # Excel's own way to say it
    text = text[named.end() :] if named else text
    return _table(_split(text, named[1] if named else _delimiter(text[:100_000])))


def from_workbook(data: bytes, suffix: str) -> str:
    sheets = _xlsx(data) if suffix == ".xlsx" else _xls(data)
    return "\n\n".join(f"## {name}\n{_table(rows)}" for name, rows in sheets)


def _split(text: str, delimiter: str, strict: bool = True) -> Iterator[list[str]]:
    lines = StringIO(text, newline="")
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=strict)


def _delimiter(start: str) -> str:
    """The one that splits most rows alike. A comma loses a tie, since 1,5 is a number too."""

    def rows_alike(delimiter: str) -> int:
        widths = [len(row) for row in islice(filter(any, _split(start, delimiter, False)), 50)]
        alike = max(Counter(width for width in widths if width > 1).values(), default=0)
        return alike if alike > 1 or len(widths) == 1 else 0

    best = max("\t;,|", key=rows_alike)
    return best if rows_alike(best) else ","


def _xlsx(data: bytes) -> Iterator[tuple[str, Rows]]:
    from openpyxl import load_workbook

    with (
        closing(load_workbook(BytesIO(data), read_only=True, data_only=True)) as values,
        closing(load_workbook(BytesIO(data), read_only=True)) as formulas,
    ):
        for sheets in zip(values.worksheets, formulas.worksheets, strict=True):
            for sheet in sheets:
                sheet.reset_dimensions()  # some programs state a wrong size
            rows = zip(*sheets, strict=True)
            yield sheets[0].title, (map(_xlsx_cell, *pair) for pair in rows)


def _xlsx_cell(cell: Any, formula: Any) -> str:
    """A formula that no program has worked out yet is shown as it is."""
    value = getattr(formula.value, "text", formula.value) if cell.value is None else cell.value
    return "" if cell.data_type == "str" else _as_typed(value, cell.number_format or "")


def _xls(data: bytes) -> Iterator[tuple[str, Rows]]:
    import xlrd

    book = xlrd.open_workbook(file_contents=data, formatting_info=True, logfile=StringIO())

    def text(cell: Any) -> str:
        kinds = {
            xlrd.XL_CELL_DATE: lambda number: xlrd.xldate_as_datetime(number, book.datemode),
            xlrd.XL_CELL_BOOLEAN: bool,
            xlrd.XL_CELL_ERROR: xlrd.error_text_from_code.get,
        }
        value = kinds[cell.ctype](cell.value) if cell.ctype in kinds else cell.value
        return _as_typed(value, book.format_map[book.xf_list[cell.xf_index].format_key].format_str)

    for sheet in book.sheets():
        yield sheet.name, (map(text, row) for row in sheet.get_rows())


def _as_typed(value: object, form: str) -> str:
    """Excel stores 15% as 0.15, and a day as its midnight. The cell's format remembers."""
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, int | float):
        if form.endswith("%"):
            return f"{value * 100:.15g}%"
        digits = str(value) if isinstance(value, int) else f"{value:.15g}"
        return digits.zfill(len(form)) if set(form) == {"0"} else digits
    if isinstance(value, datetime):
        return str(value).removesuffix(" 00:00:00")
    return "" if value is None else str(value)


def _table(rows: Rows) -> str:
    kept: list[list[str]] = []
    cells = 0
    for row in rows:
        line = [re.sub(r"[\r\n]+", " ", cell.strip()).replace("|", r"\|") for cell in row]
        cells += len(line)
        while line and not line[-1]:
            line.pop()
        _refuse_over(len(line), cells)
        kept += [line] if line else []
    width = max(map(len, kept), default=0)
    _refuse_over(width, width * len(kept))
    kept.insert(1, ["---"] * width)
    return "\n".join(f"| {' | '.join(r + [''] * (width - len(r)))} |" for r in kept if r)


def _refuse_over(columns: int, cells: int) -> None:
    if columns > MAX_FIELDS or cells > MAX_CELLS:
        raise ValueError(f"over {MAX_FIELDS:,} columns or {MAX_CELLS:,} cells")
