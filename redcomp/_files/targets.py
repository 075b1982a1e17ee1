"""Reads targets, weights and costs, naming the cell of any that is faulty."""

from __future__ import annotations

import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from ..plugin import Array, Features, Kind, Problem
from .columns import read_numbers
from .table import Table


def read_targets(table: Table, names: Sequence[str], kind: Kind) -> Any:
    cells = pd.DataFrame({name: table.column(name) for name in names}, dtype=object)
    if not kind.allows_empty_targets:
        _refuse(table, cells, cells == "", "every row needs its target")
    try:
        y = kind.read_targets(cells)
    except ValueError as error:
        # A kind that wants numbers passes on float's complaint, which quotes the cell but not its place.
        if "could not convert" in str(error):
            for name in names:
                _read_complete_numbers(table, name, "a target")
        raise ValueError(f"{table.source}: {error}") from None
    values = np.asarray(y)
    if values.dtype.kind == "f" and values.size == cells.size:
        values = values.reshape(cells.shape)
        _refuse(table, cells, ~np.isfinite(values), "a target must be a finite number")
        if (values < 0).any() and not _accepts(kind, y) and _accepts(kind, abs(y)):
            _refuse(table, cells, values < 0, f"{kind.name} takes no negative values")
    elif values.dtype == object:
        _note_lookalikes(cells)
    return y


def read_amounts(table: Table, name: str, what: str) -> Array:
    """A column of weights or costs."""
    what = f"a {what}"
    amounts = _read_complete_numbers(table, name, what)
    _refuse(table, table.column(name).to_frame(), amounts[:, None] < 0, f"{what} cannot be negative")
    return amounts


def read_names(table: Table, name: str, what: str) -> Array:
    """A column of groups or actions, as typed."""
    cells = table.column(name).to_frame()
    _refuse(table, cells, cells == "", f"every row needs its {what}")
    names: Array = cells[name].to_numpy(dtype=object)
    return names


def _read_complete_numbers(table: Table, name: str, what: str) -> Array:
    numbers = read_numbers(table, name)
    _refuse(table, table.column(name).to_frame(), np.isnan(numbers)[:, None], f"{what} must be a number")
    return numbers


def _refuse(table: Table, cells: Any, is_faulty: Any, reason: str) -> None:
    if len(faulty := np.argwhere(np.asarray(is_faulty))):
        row, column = faulty[0]
        found = f"has {cells.iat[row, column]!r}" if cells.iat[row, column] else "has no value"
        raise ValueError(f"{table.place(cells.columns[column], cells.index[row])} {found}; {reason}")


def _accepts(kind: Kind, y: Any) -> bool:
    try:
        kind.encode(Problem(Features(np.zeros((len(y), 1)))), y, kind.learn_encoding(y, None), {})
    except ValueError:
        return False
    return True


def _note_lookalikes(cells: Any) -> None:
    for name in cells:
        spellings: dict[str, str] = {}
        for label in cells[name].unique():
            if (first := spellings.setdefault(label.casefold(), label)) != label:
                warnings.warn(f"column {name!r} has {first!r} and {label!r}, which stay apart", stacklevel=2)
                break
