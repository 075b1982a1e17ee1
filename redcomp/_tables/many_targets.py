"""Reads the targets of many rows, by showing the kind only a few that stand for all."""

import copy
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import types

from ..plugin import Array, Kind
from ..plugin._rows import take_rows
from .cells import is_numeric, is_text
from .numbers import NumberReader, as_floats, written
from .schema import Schema
from .table import Table
from .targets import read_targets, target_cells, typed

_MANY_ROWS = 20_000
_FEW_ROWS = 64


class Targets(NamedTuple):
    y: Any
    table: Table
    """The rows that the kind saw: one for each distinct target at least, unless they are amounts."""
    spellings: dict[str, Any]
    are_words: bool
    """Whether the kind left the cells as they were typed."""


def read_many_targets(
    numbers: NumberReader,
    names: list[str],
    kind: Kind,
    style: dict[str, str],
    trained: Schema | None,
    *,
    often: bool = False,
) -> Targets:
    """`read_targets` and `typed`, with no Python object for each of many rows.

    For tables that come `often`, as a stream's do, far fewer rows count as many.
    """
    whole, many = numbers.table, _FEW_ROWS if often else _MANY_ROWS
    if len(whole) <= many:
        return _read_rows(numbers, None, names, kind, style, trained)
    is_varied = (often and len(names) > 1) or _n_distinct(whole, names, many) > many // 2
    if is_varied and (amounts := _amounts(numbers, names, kind)) is not None:
        # The kind takes them as they are if it does so with the first, the extremes and a gap.
        extremes = [f(np.nan_to_num(amounts), axis=0) for f in (np.argmin, np.argmax)]
        rows = np.union1d(np.arange(many), [*extremes, np.isnan(amounts).argmax(axis=0)])
        y = (found := _read_rows(numbers, rows, names, kind, style, trained)).y
        is_frame = often and isinstance(y, pd.DataFrame)
        values = y.to_numpy() if is_frame else y
        is_float = isinstance(values, np.ndarray) and values.dtype.kind == "f"
        if is_float and np.array_equal(values.ravel(), amounts[rows].ravel(), equal_nan=True):
            amounts = amounts.reshape(-1, *y.shape[1:])
            return found._replace(y=pd.DataFrame(amounts, columns=y.columns) if is_frame else amounts)
    codes = _distinct_rows(whole, names, kind)
    firsts = np.searchsorted(np.maximum.accumulate(codes), np.arange(codes.max() + 1, dtype=codes.dtype))
    rows = np.append(firsts, len(whole) - 1)  # one value is only worth a note in several rows
    found = _read_rows(numbers, rows, names, kind, style, trained)
    y = take_rows(found.y, codes)
    return found._replace(y=y.reset_index(drop=True) if isinstance(y, pd.DataFrame) else y)


def _read_rows(
    numbers: NumberReader,
    rows: Array | None,
    names: list[str],
    kind: Kind,
    style: dict[str, str],
    trained: Schema | None,
) -> Targets:
    if rows is not None:
        whole, numbers = numbers.table, copy.copy(numbers)  # the copy notes its marks in the same place
        numbers.table = replace(
            whole, columns={n: whole.columns[n] for n in names if n in whole.columns}
        ).take(rows)
    y = read_targets(numbers, names, kind, style)
    are_words = not isinstance(y, list) and np.asarray(y).dtype == object
    y, spellings = typed(numbers.table, names, y, trained)
    return Targets(y, numbers.table, spellings, are_words)


def _n_distinct(table: Table, names: list[str], n_rows: int) -> int:
    """The most values that a column has in its first rows. Classes have few."""
    first = (table.columns[name][:n_rows] for name in names if name in table.columns)
    return max((len(c.unique()) for c in first if is_numeric(c.type) or is_text(c.type)), default=0)


def _amounts(numbers: NumberReader, names: list[str], kind: Kind) -> Array | None:
    """The columns as numbers, if that is all they hold."""
    table = numbers.table
    if kind.takes_label_lists:
        return None
    amounts = np.empty((len(table), len(names)))
    for position, name in enumerate(names):
        column = table.column(name)
        if types.is_float32(column.type):  # 0.1 is meant, as in a text file
            for start in range(0, len(column), _MANY_ROWS):
                rows = slice(start, start + _MANY_ROWS)
                amounts[rows, position] = as_floats(column[rows].cast(pa.string()))
        elif is_numeric(column.type):
            amounts[:, position] = as_floats(column)
        elif is_text(column.type) and written(table, name).bare is not None:
            amounts[:, position] = numbers.read(name)
        else:
            return None
    return amounts


def _distinct_rows(table: Table, names: list[str], kind: Kind) -> Array:
    """Numbered as they first occur."""
    codes = None
    for name in names:
        column = table.columns.get(name)
        if column is not None and (types.is_integer(column.type) or types.is_floating(column.type)):
            own = column.dictionary_encode(null_encoding="encode").indices.to_numpy()
        else:
            own = target_cells(table, name, kind).codes
        codes = own if codes is None else pd.factorize(codes.astype(np.int64) * (own.max() + 1) + own)[0]
    assert codes is not None
    return codes  # type: ignore[no-any-return]
