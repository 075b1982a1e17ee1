"""Finds the header among the first rows of a CSV file or a sheet, and makes a table of the rows below."""

import re
import warnings
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from pyarrow import compute

from ..plugin import Array
from .cells import text_of
from .source import Source
from .table import Table, matching

Row = tuple[int, list[str]]
"""A row that is not blank: its number in the file, and its cells."""

HEAD_ROWS = 100
_TELLING_COLUMNS = 500
_TOTAL = re.compile(r"(grand )?totals?:?|sum", re.IGNORECASE)
_NUMBER = re.compile(r"[-+]?[\d.,]+(?:[eE][-+]?\d+)?")
_UNNAMED = "column_"


class Header(NamedTuple):
    """The rows after `line` are data. A column with no name has ""."""

    line: int
    names: list[str]

    def fitted(self, source: str, row: Row) -> list[str]:
        """The row's cells, one for each name."""
        (line, cells), width = row, len(self.names)
        if len(cells) < width or any(cells[width:]):
            raise ValueError(
                f"{source}, row {line} has {len(cells)} cells, but row {max(self.line, 1)} has {width}; "
                "look for a stray delimiter, a note or a cut line, or give --delimiter, --quote or --header"
            )
        return cells[:width]

    def table(self, source: str, columns: Sequence[Any], lines: Array) -> Table:
        named = {position: name for position, name in enumerate(self.names) if name}
        for position, column in enumerate(columns):
            if position not in named and compute.any(compute.not_equal(text_of(column), "")).as_py():
                if position != min(named) - 1:
                    raise ValueError(
                        f"{source}: column {position + 1} has no name in the header, row {self.line}"
                    )
                warnings.warn(f"{source}: the first column has no name, so it is left out", stacklevel=2)
        table = Table(source, list(named.values()), {name: columns[i] for i, name in named.items()}, lines)
        if len(again := rows_holding(columns, self.names)):
            raise ValueError(
                f"{source}, row {lines[again[0]]} repeats row {self.line}, which must be the only header"
            )
        first = next(column for column in columns if text_of(column[-1:])[0].as_py())
        if _TOTAL.fullmatch(word := str(first[-1])) and len(rows_holding([first], [word])) == 1:
            warnings.warn(
                f"{source}, row {lines[-1]} begins with {word!r}, and is read as data like the rest",
                stacklevel=2,
            )
        return table


def rows_holding(columns: Sequence[Any], cells: Sequence[str]) -> Array:
    """The positions of the rows that have just these cells."""
    rows = np.arange(len(columns[0]))
    for column, cell in zip(columns, cells, strict=True):
        if len(rows):
            text = text_of(column if len(rows) == len(column) else column.take(rows))
            rows = rows[np.asarray(compute.equal(text, cell))]
    return rows


def choose_header(source: Source, head: list[Row], expected: Sequence[str]) -> Header:
    if not head:
        raise ValueError(f"{source.name} is empty")
    rows, given = [cells for _, cells in head], (source.style.header or "").lower()
    position = next((i for i, (line, _) in enumerate(head) if str(line) == given), None)
    if given.isdecimal() and position is None:
        raise ValueError(f"--header {given} names an empty row of {source.name}, or one past its end")
    position = position if position is not None else 0 if given else find_header(rows, expected)
    (line, names), below = head[position], rows[position + 1 :]
    if given == "none" or (
        not given and not matching(names, expected) and _is_data(source, names, below, expected)
    ):
        source.facts.append(f"no header, so the columns are {_UNNAMED}1 and so on")
        width = max(_width(cells) for cells in rows[position:])
        return Header(line - 1, [f"{_UNNAMED}{number}" for number in range(1, width + 1)])
    source.facts.append(f"header in row {line}")
    has_row_names = _have_row_names(below, len(names))
    return Header(line, [""] * has_row_names + names[: _width(names)])


def find_header(rows: list[list[str]], expected: Sequence[str]) -> int:
    """The row that names most of the expected columns or, failing that, the first as wide as the data."""
    shown = [cells[:_TELLING_COLUMNS] for cells in rows]
    data = shown[len(rows) // 2 :]
    filled = Counter(i for cells in data for i, cell in enumerate(cells) if cell)
    width = sum(2 * count >= len(data) for count in filled.values())
    widths = [sum(map(bool, cells)) for cells in shown]
    first = next(i for i, count in enumerate(widths) if 2 * count > width or not width)
    # A row further down must look like names, or a class that is spelled like the target would pass.
    seen = Counter(pair for cells in shown for pair in enumerate(cells))
    later = [
        i
        for i in range(first + 1, len(rows) - 1)
        if widths[i] >= width - 1
        and not any(
            cell and (_NUMBER.fullmatch(cell) or seen[c, cell] > 1) for c, cell in enumerate(shown[i])
        )
    ]
    named = {i: len(matching(rows[i], expected)) for i in [first, *later, *range(first)]}
    if named[best := max(named, key=named.__getitem__)]:
        return best
    if first + 1 in later and widths[first] < widths[first + 1] and rows[first][0]:
        return first + 1
    return first


def _is_data(source: Source, first: list[str], below: list[list[str]], expected: Sequence[str]) -> bool:
    """Whether a row's cells are like those below them. Numbers that only rise may be names, as years are."""
    if expected and all(re.fullmatch(rf"{_UNNAMED}\d+", name) for name in expected):
        return True
    numbers = [float(cell) for cell in first if re.fullmatch(r"\d+(\.\d+)?", cell)]
    are_rising = len(numbers) > 2 and all(a < b for a, b in pairwise(numbers))
    alike = unlike = 0
    for own, *cells in zip(first[:_TELLING_COLUMNS], *below, strict=False):
        if own in cells and not are_rising:
            alike += 1
        elif 2 * sum(bool(_NUMBER.fullmatch(cell)) for cell in cells) > len(cells):
            if own.upper() not in ("", "?", "NA", "NAN") and not _NUMBER.fullmatch(own):
                return False
            alike += not are_rising
        else:
            unlike += own not in cells and 2 * len(set(cells)) <= len(cells)
    if alike <= 2 * unlike and (alike or are_rising):
        note = f"the first row of {source.name} is read as a header; if it is data, give --header none"
        warnings.warn(note, stacklevel=2)
    return alike > 2 * unlike


def _have_row_names(rows: list[list[str]], n_names: int) -> bool:
    """R writes them, with no heading. Whole numbers must rise, or a stray decimal comma would pass."""
    if {len(cells) for cells in rows} != {n_names + 1} or not any(cells[-1] for cells in rows):
        return False
    names = [cells[0] for cells in rows]
    if all(map(str.isdecimal, names)):
        return len(names) > 1 and all(int(a) < int(b) for a, b in pairwise(names))
    return len(set(names)) == len(names) > 1


def _width(cells: list[str]) -> int:
    return max(i for i, cell in enumerate(cells) if cell) + 1
