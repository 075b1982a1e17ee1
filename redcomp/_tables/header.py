"""Finds the header among the first rows of a CSV file or a sheet, and makes a table of the rows below."""

import re
import warnings
from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from pyarrow import compute

from ..plugin import Array
from .cells import text_of
from .source import Source
from .spelling import MISSING
from .table import Table, matching

Row = tuple[int, list[str]]
"""A row that is not blank: its number in the file, and its cells."""

HEAD_ROWS = 100
_TELLING_COLUMNS = 500
_TOTAL = re.compile(r"(grand )?totals?:?|sum", re.IGNORECASE)
_NUMBER = re.compile(r"[-+]?[.,]?\d[\d.,]*(?:[eE][-+]?\d{1,2})?", re.ASCII)
_UNNAMED = re.compile(r"column_(\d+)")
_LONG_RUN = 8  # so many numbers are hardly in order by chance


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
                    place = f"column {position + 1}"
                    raise ValueError(f"{source}: {place} has no name in the header, row {self.line}")
                warnings.warn(f"{source}: the first column has no name, so it is left out", stacklevel=2)
        table = Table(source, list(named.values()), {name: columns[i] for i, name in named.items()}, lines)
        if len(again := rows_holding(columns, self.names)):
            place = f"{source}, row {lines[again[0]]}"
            raise ValueError(f"{place} repeats row {self.line}, which must be the only header")
        first = next((column for column in columns if text_of(column[-1:])[0].as_py()), columns[0])
        if _TOTAL.fullmatch(word := str(first[-1])) and len(rows_holding([first], [word])) == 1:
            note = f"{source}, row {lines[-1]} begins with {word!r}, and is read as data like the rest"
            warnings.warn(note, stacklevel=2)
        return table


def rows_holding(columns: Sequence[Any], cells: Sequence[str]) -> Array:
    """The positions of the rows that have just these cells."""
    rows = np.arange(len(columns[0]))
    for column, cell in zip(columns, cells, strict=True):
        if len(rows):
            text = text_of(column if len(rows) == len(column) else column.take(rows))
            rows = rows[np.asarray(compute.equal(text, cell).fill_null(False))]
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
    if given != "none" and (given or matching(names, expected) or _is_header(source, names, below, expected)):
        source.facts.append(f"header in row {line}")
        return Header(line, names[: _width(names)])
    source.facts.append("no header, so the columns are column_1 and so on")
    if position:
        note = f"the data of {source.name} is read from row {line}; to read every row, give --header none"
        warnings.warn(note, stacklevel=2)
    wanted = sorted({int(found[1]) for name in expected if (found := _UNNAMED.fullmatch(name))})
    width = min(len(names), max(map(_width, rows[position:])))
    # Rows to predict may lack the target, wherever training had it.
    numbers = wanted if len(wanted) == len(names) else range(1, width + 1)
    return Header(line - 1, [f"column_{number}" for number in numbers])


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
    odd = {pair for pair, count in seen.items() if pair[1] and (count > 1 or _NUMBER.fullmatch(pair[1]))}
    further = range(first + 1, len(rows) - 1)
    later = [i for i in further if widths[i] >= width - 1 and odd.isdisjoint(enumerate(shown[i]))]
    named = {i: len(matching(rows[i], expected)) for i in [first, *later, *range(first)]}
    if named[best := max(named, key=named.__getitem__)]:
        return best
    if first + 1 in later and widths[first] < widths[first + 1] and rows[first][0]:
        return first + 1
    return first


def _is_header(source: Source, first: list[str], below: list[list[str]], expected: Sequence[str]) -> bool:
    """Whether a row's cells are unlike those below them. Where that is in doubt, a note names the option."""
    steps = np.diff(_numbers(first))
    # Years, wavelengths and the names that pandas gives are numbers in order.
    is_in_order = len(steps) > 1 and ((steps > 0).all() or (steps < 0).all())
    may_be_names = is_in_order and (len(steps) >= _LONG_RUN or np.allclose(steps, steps[0]))
    alike = unlike = 0
    has_name = False
    for own, *cells in zip(first[:_TELLING_COLUMNS], *(row for row in below if row != first), strict=False):
        present = [cell for cell in cells if cell not in MISSING]
        numbers = _numbers(present)
        if own in MISSING:
            continue
        if not _NUMBER.fullmatch(own):
            alike += own in cells
            unlike += own not in cells and 2 * len(set(cells)) <= len(cells)
            has_name |= len(numbers) == len(present) > 0
        elif len(numbers) and not may_be_names:
            is_far = len(set(present)) > 2 and abs(_numbers([own])[0] - numbers.mean()) > 10 * np.ptp(numbers)
            alike, unlike = alike + (not is_far), unlike + is_far
    if expected and all(map(_UNNAMED.fullmatch, expected)):
        if len(below) > _LONG_RUN and unlike > alike:
            warnings.warn(f"the first row of {source.name} is read as data, not as names", stacklevel=2)
        return False
    is_header = has_name or alike <= 2 * unlike
    if is_header and (alike or (may_be_names and not has_name)):
        note = f"the first row of {source.name} is read as a header; if it is data, give --header none"
        warnings.warn(note, stacklevel=2)
    return is_header


def _numbers(cells: list[str]) -> Array:
    """Of the cells that are numbers. A mark before the last is taken to separate thousands."""
    plain = (re.sub(r"[.,](?=.*[.,])", "", cell) for cell in cells if _NUMBER.fullmatch(cell))
    return np.array([cell.replace(",", ".") for cell in plain], float)


def _width(cells: list[str]) -> int:
    return max((i + 1 for i, cell in enumerate(cells) if cell), default=0)
