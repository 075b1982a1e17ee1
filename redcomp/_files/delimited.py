"""Reads CSV, with commas, semicolons, tabs or bars between the cells."""

from __future__ import annotations

import csv
import io
import warnings
from collections.abc import Iterator
from itertools import islice

import clevercsv
import pandas as pd

from .table import Table

_SAMPLE_LINES = 100
_HEADER_FIRST = "the first row must name every column, with no title above it"


def read_delimited(text: str, source: str) -> Table:
    rows = dict(_rows(text, source))
    if not rows:
        raise ValueError(f"{source} is empty")
    header_line = next(iter(rows))
    header = rows.pop(header_line)
    while not header[-1]:
        header.pop()
    for line, cells in rows.items():
        if len(cells) < len(header) or any(cells[len(header) :]):
            mend = _HEADER_FIRST if len(header) == 1 else "look for a stray delimiter, a note or a cut line"
            raise ValueError(
                f"{source}, row {line} has {len(cells)} cells, "
                f"but the header in row {header_line} names {len(header)}; {mend}"
            )
        del cells[len(header) :]
    frame = pd.DataFrame(list(rows.values()), index=list(rows), columns=header, dtype=object)
    for position, name in enumerate(header):
        if not name and any(frame.iloc[:, position]):
            if position:
                raise ValueError(f"{source}: column {position + 1} has no name; {_HEADER_FIRST}")
            warnings.warn(f"{source}: the first column has no name, so it is left out", stacklevel=2)
    if any(cells == header for cells in rows.values()):
        line = next(line for line, cells in rows.items() if cells == header)
        raise ValueError(f"{source}, row {line} repeats the first row, which must be the only header")
    frame = frame.loc[:, [bool(name) for name in header]]
    return Table(source, list(frame.columns), frame)


def _rows(text: str, source: str) -> Iterator[tuple[int, list[str]]]:
    """Each row that is not blank, with the line on which it starts."""
    sample = "".join(islice(filter(str.strip, io.StringIO(text, newline=None)), _SAMPLE_LINES))
    dialect = clevercsv.Detector().detect(sample, delimiters=[",", ";", "\t", "|"])
    reader = csv.reader(
        io.StringIO(text, newline=None),
        delimiter=(dialect and dialect.delimiter) or ",",
        quotechar=(dialect and dialect.quotechar) or '"',
        skipinitialspace=True,
        strict=True,
    )
    line = 1
    try:
        for row in reader:
            if any(cells := [cell.strip() for cell in row]):
                yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise ValueError(f"{source}, row {line}: {error}; look for a quote that is not closed") from None
