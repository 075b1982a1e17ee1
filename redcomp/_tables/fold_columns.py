"""Reads the columns that say how rows may be divided: groups, times, ids and slices."""

from dataclasses import replace

import numpy as np
from pyarrow import types

from ..plugin import Array
from .cells import Coded, is_numeric
from .dates import DateReader, holds_dates
from .numbers import NumberReader, written
from .schema import Schema
from .spelling import MISSING
from .table import Table

_MOST_SLICES, _RANGES, _EMPTY = 20, 5, "(empty)"


def read_names(table: Table, name: str) -> Array:
    """A number for each distinct cell, and -1 for an empty one."""
    cells = table.coded(name)
    return np.where(cells.map(bool, bool), cells.codes, -1)


def read_groups(table: Table, name: str) -> Array:
    groups = read_names(table, name)
    table.refuse(name, groups < 0, "; every row needs its group")
    return groups


def read_moments(table: Table, name: str, schema: Schema) -> Array:
    if (moments := _in_order(table, name, schema)) is None:
        table.refuse(name, written(table, name).is_word, "; --time takes numbers, or dates as 2024-01-31")
    assert moments is not None
    table.refuse(name, np.isnan(moments), "; with --time, every row needs its time")
    return moments


def read_slices(table: Table, name: str, schema: Schema) -> Coded:
    """A slice for each value. Of many, numbers and dates are cut into ranges, and rare words are joined."""
    cells = table.coded(name)
    amounts = None if name in schema.categories else _in_order(table, name, schema)
    if amounts is None:
        counts = np.bincount(cells.codes)
        most = np.argsort(-counts, kind="stable")[:_MOST_SLICES]
        common = sorted(most.tolist(), key=lambda code: (not cells.values[code], cells.values[code]))
        places = np.full(len(counts), len(common))
        places[common] = np.arange(len(common))
        others = f"({len(counts) - len(common):,} other values)"
        return Coded(places[cells.codes], [*(cells.values[code] or _EMPTY for code in common), others])
    known = amounts[~np.isnan(amounts)]
    if len(tops := np.unique(known)) > _MOST_SLICES:
        tops = np.unique(np.quantile(known, np.arange(1, _RANGES + 1) / _RANGES, method="inverted_cdf"))
    codes, names = np.searchsorted(tops, amounts), []  # a gap sorts last
    for rows in (np.flatnonzero(codes == code) for code in range(len(tops))):
        ends = rows[[amounts[rows].argmin(), amounts[rows].argmax()]]
        names.append(" to ".join(dict.fromkeys(cells.values[code] for code in cells.codes[ends])))
    return Coded(codes, [*names, _EMPTY])


def _in_order(table: Table, name: str, schema: Schema) -> Array | None:
    """Numbers, or dates as days; None for words. The schema's columns help to settle their spelling."""
    if name in schema.dates or _has_dates(table, name):
        return DateReader(table, replace(schema, dates=[name])).read(name)
    if not is_numeric(table.column(name).type) and written(table, name).is_word.any():
        return None
    present = [table.find(each) for each in schema.numbers if table.has(each)]
    return NumberReader(table, [*present, name], schema).read(name)


def _has_dates(table: Table, name: str) -> bool:
    if is_numeric(column_type := table.column(name).type):
        return False
    if types.is_timestamp(column_type) or types.is_date(column_type):
        return True
    return holds_dates([cell for cell in table.coded(name).values if cell not in MISSING])
