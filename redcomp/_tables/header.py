"""Finds the header among the first rows of a CSV file or a sheet, and makes tables of the rows below."""

import gc
import re
import warnings
from collections import Counter
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from itertools import chain, islice

import numpy as np
import pandas as pd

from .source import Source
from .table import Table, chunk_rows

Row = tuple[int, list[str]]
"""A row that is not blank: its number in the file, and its cells."""

HEAD_ROWS = 100
_TOTAL = re.compile(r"(grand )?totals?:?|sum", re.IGNORECASE)
_NUMBER = re.compile(r"[-+]?[\d.,]+")


def tables_below_header(
    source: Source, rows: Iterator[Row], expected: Sequence[str], size: int | None
) -> Iterator[Table]:
    if not (head := list(islice(rows, HEAD_ROWS))):
        raise ValueError(f"{source.name} is empty")
    position = find_header([cells for _, cells in head], expected)
    line, names = head[position]
    source.facts.append(f"header in row {line}")
    header = (line, names[: max(i for i, name in enumerate(names) if name) + 1])
    rows, size = chain(head[position + 1 :], rows), chunk_rows(size, len(names))
    yield _table(source.name, header, _take(rows, size))
    for first in rows:
        yield _table(source.name, header, _take(chain([first], rows), size))


def find_header(rows: list[list[str]], expected: Sequence[str]) -> int:
    """The row that names most of the expected columns or, failing that, the first as wide as the data."""
    data = rows[len(rows) // 2 :]
    filled = Counter(i for cells in data for i, cell in enumerate(cells) if cell)
    width = sum(2 * count >= len(data) for count in filled.values())
    widths = [sum(map(bool, cells)) for cells in rows]
    first = next(i for i, count in enumerate(widths) if 2 * count > width)
    # A row further down must look like names, or a class that is spelled like the target would pass.
    seen = Counter(pair for cells in rows for pair in enumerate(cells))
    later = [
        i
        for i in range(first + 1, len(rows) - 1)
        if widths[i] >= width - 1
        and not any(cell and (_NUMBER.fullmatch(cell) or seen[c, cell] > 1) for c, cell in enumerate(rows[i]))
    ]
    named = {i: count_named(rows[i], expected) for i in [first, *later, *range(first)]}
    if named[best := max(named, key=named.__getitem__)]:
        return best
    if first + 1 in later and widths[first] < widths[first + 1] and rows[first][0]:
        return first + 1
    return first


def count_named(cells: list[str], expected: Sequence[str]) -> int:
    names = {cell.casefold() for cell in cells if cell}
    patterns = {part.strip().casefold() for each in expected for part in [each, *each.split(",")]}
    globs = [pattern for pattern in patterns - names if re.search(r"[*?\[]", pattern)]
    return len(patterns & names) + sum(any(fnmatchcase(name, glob) for name in names) for glob in globs)


def _take(rows: Iterator[Row], size: int | None) -> list[Row]:
    """Rows hold no cycles, yet so many new lists would set off the garbage collector again and again."""
    was_collecting = gc.isenabled()
    gc.disable()
    try:
        return list(islice(rows, size))
    finally:
        if was_collecting:
            gc.enable()


def _table(source: str, header: Row, rows: list[Row]) -> Table:
    header_line, names = header
    width = len(names)
    for line, cells in rows:
        if len(cells) != width:
            if len(cells) < width or any(cells[width:]):
                raise ValueError(
                    f"{source}, row {line} has {len(cells)} cells, but the header in row {header_line} "
                    f"names {width}; look for a stray delimiter, a note or a cut line, or give --delimiter "
                    "or --quote"
                )
            del cells[width:]
        if cells == names:
            raise ValueError(f"{source}, row {line} repeats row {header_line}, which must be the only header")
    word = next(filter(None, rows[-1][1])) if rows else ""
    if _TOTAL.fullmatch(word) and sum(word in cells for _, cells in rows) == 1:
        note = f"{source}, row {rows[-1][0]} begins with {word!r}, and is read as data like the rest"
        warnings.warn(note, stacklevel=2)
    grid = np.array([cells for _, cells in rows], dtype=object).reshape(len(rows), width)
    named = [position for position, name in enumerate(names) if name]
    for position, name in enumerate(names):
        if not name and any(grid[:, position]):
            if position != named[0] - 1:
                raise ValueError(
                    f"{source}: column {position + 1} has no name in the header, row {header_line}"
                )
            warnings.warn(f"{source}: the first column has no name, so it is left out", stacklevel=2)
    columns = [names[position] for position in named]
    return Table(source, columns, pd.DataFrame(grid[:, named], [line for line, _ in rows], columns, object))
