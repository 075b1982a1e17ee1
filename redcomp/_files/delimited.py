"""Reads CSV, with commas, semicolons, tabs or bars between the cells."""

from __future__ import annotations

import csv
from collections.abc import Iterator, Sequence

import clevercsv

from .header import HEAD_ROWS, Row, tables_below_header
from .source import Source
from .table import Table

_DELIMITERS = {",": "commas", ";": "semicolons", "\t": "tabs", "|": "bars"}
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
    dialect = clevercsv.Detector().detect(sample, delimiters=[delimiter] if delimiter else list(_DELIMITERS))
    delimiter = delimiter or (dialect and dialect.delimiter) or ","
    source.facts.append(_DELIMITERS.get(delimiter, f"{delimiter!r} between cells"))
    rows = _rows(lines, delimiter, (dialect and dialect.quotechar) or '"', source.name)
    return tables_below_header(source, rows, expected, size)


def _rows(lines: Iterator[str], delimiter: str, quote: str, source: str) -> Iterator[Row]:
    csv.field_size_limit(_LONGEST_CELL)
    reader = csv.reader(lines, delimiter=delimiter, quotechar=quote, skipinitialspace=True, strict=True)
    line = 1
    try:
        for row in reader:
            if any(cells := list(map(str.strip, row))):
                yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise ValueError(f"{source}, row {line}: {error}; look for a quote that is not closed") from None
