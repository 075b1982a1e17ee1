"""Reads paths from text such as `a/b/c`, or from a table with a column for each level."""

from typing import Any, NamedTuple

import numpy as np

from redcomp.plugin import Array
from redcomp.plugin.kit import tables

from .._shared import spelled

Path = tuple[str, ...]


class Paths(NamedTuple):
    """Each row's path, its text, and the user's own cells."""

    paths: list[Path]
    texts: list[str]
    columns: list[Array]


def split(text: str, separator: str) -> Path:
    """Spaces round a name, and separators at either end, mean nothing."""
    names = [name.strip() for name in text.split(separator)]
    named = [level for level, name in enumerate(names) if name]
    return tuple(names[named[0] : named[-1] + 1]) if named else ()


def read(y: Any, separator: str, names: list[Any] | None = None, rows: Any = None) -> Paths:
    """`names` is the order of a frame's columns, and `rows` says what messages call the rows."""
    if tables.is_table(y):
        columns = tables.columns_of(y, names)
        is_text = len(columns) == 1 and tables.describe(y)["form"] not in ("lists", "tuples")
    elif np.ndim(cells := np.asarray(y, dtype=None if hasattr(y, "dtype") else object)) == 1:
        columns, is_text = [cells], True
    else:
        raise ValueError(f"hierarchical takes a path for each row, but y has shape {np.shape(y)}")
    if not columns:
        raise ValueError("hierarchical takes a path for each row, but y has no columns")
    columns = [_with_plain_gaps(column) for column in columns]
    by_row = list(zip(*(column.tolist() for column in columns), strict=True))
    known: dict[Any, tuple[Path, str]] = {}
    for row, given in enumerate(by_row):
        if given not in known:
            try:
                known[given] = _from_text(given[0], separator) if is_text else _from_levels(given, separator)
            except ValueError as error:
                shown = given[0] if is_text else list(given)
                raise ValueError(f"row {row if rows is None else rows[row]} has {shown!r}: {error}") from None
    return Paths([known[given][0] for given in by_row], [known[given][1] for given in by_row], columns)


def _with_plain_gaps(column: Array) -> Array:
    """pandas' own missing values cannot go into a model file."""
    import pandas as pd

    return np.where(pd.isna(column), np.array(None), column) if column.dtype == object else column


def _from_text(text: Any, separator: str) -> tuple[Path, str]:
    # As a float, the path 1.10 would be 1.1.
    if isinstance(text, int | float) and separator not in _name(text):
        text = _name(text) or text
    if not isinstance(text, str):
        raise ValueError(f"a path is text such as 'a{separator}b', or a row with a column for each level")
    return _checked(split(text, separator)), text


def _from_levels(cells: tuple[Any, ...], separator: str) -> tuple[Path, str]:
    names = [_name(cell) for cell in cells]
    while names and not names[-1]:
        names.pop()
    return _checked(tuple(names)), separator.join(names)


def _name(cell: Any) -> str:
    return "" if cell is None or cell != cell else spelled(cell).strip()


def _checked(path: Path) -> Path:
    if not path:
        raise ValueError("a path needs at least one level")
    if "" in path:
        raise ValueError(f"a path may end early, but this one skips level {path.index('') + 1}")
    return path
