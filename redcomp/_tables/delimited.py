"""Reads CSV, with commas, semicolons, tabs or bars between the cells."""

import csv
import warnings
from collections.abc import Iterator, Sequence
from typing import Any

import clevercsv

from .header import HEAD_ROWS, Row, tables_below_header
from .source import Source
from .table import Table

_DELIMITERS = {",": "commas", ";": "semicolons", "\t": "tabs", "|": "bars"}
_MEND = "give --quote none"
_LONGEST_CELL = 2**24  # a whole document may be one cell


def read_delimited(
    source: Source,
    lines: Iterator[str],
    beginning: str,
    delimiter: str | None,
    expected: Sequence[str],
    size: int | None,
) -> Iterator[Table]:
    sample = "\n".join([line for line in beginning.split("\n") if line.strip()][:HEAD_ROWS])
    try:
        dialect = None if delimiter else clevercsv.Detector().detect(sample, delimiters=list(_DELIMITERS))
    except clevercsv.Error as error:
        raise ValueError(
            f"{source.name} cannot be read as CSV ({error}); mend it, or give --delimiter"
        ) from None
    delimiter = delimiter or (dialect and dialect.delimiter) or ","
    source.facts.append(_DELIMITERS.get(delimiter, f"{delimiter!r} between cells"))
    # The quote is not guessed: apostrophes in plain text would pass for one, and swallow the rows between.
    if dialect and dialect.quotechar == "'" and not source.style.quote:
        note = f'{source.name} has cells in apostrophes, which are kept; to drop them, give --quote "\'"'
        warnings.warn(note, stacklevel=2)
    rows = _rows(lines, delimiter, source.style.quote or '"', source.name)
    for table in tables_below_header(source, rows, expected, size):
        table.has_semicolons = delimiter == ";"
        yield table


def _rows(lines: Iterator[str], delimiter: str, quote: str, source: str) -> Iterator[Row]:
    csv.field_size_limit(_LONGEST_CELL)
    quoting: Any = {"quoting": csv.QUOTE_NONE} if quote.lower() == "none" else {"quotechar": quote}
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True, **quoting)
    line, has_noted = 1, False
    try:
        for row in reader:
            if reader.line_num > line and not has_noted and _swallows_a_row(row, delimiter):
                has_noted = True
                note = f"{source}: quotes join rows {line} to {reader.line_num} into one, unless you {_MEND}"
                warnings.warn(note, stacklevel=2)
            if any(cells := list(map(str.strip, row))):
                yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        mend = f"look for a quote that is not closed, or {_MEND}"
        raise ValueError(f"{source}, row {line}: {error}; {mend}") from None


def _swallows_a_row(row: list[str], delimiter: str) -> bool:
    """Whether a cell holds enough delimiters for its lines to have been rows."""
    return any("\n" in cell and cell.count(delimiter) >= max(1, len(row) - 1) for cell in row)
