"""Reads targets, weights and costs, naming the cell of any that is faulty."""

import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from ..plugin import Array, Features, Kind, Problem
from .numbers import NumberReader, words_among
from .spelling import meaning, respellings
from .table import Table


def read_targets(numbers: NumberReader, names: Sequence[str], kind: Kind) -> Any:
    table = numbers.table
    cells = pd.DataFrame({name: table.column(name) for name in names}, dtype=object)
    if not kind.allows_empty_targets:
        _refuse(table, cells, cells == "", "every row needs its target")
    # The kind sees the cells as typed first, so that classes stay as they are.
    try:
        y = _ask(kind, table, cells)
    except ValueError:
        if 2 * sum(len(words_among(cells[name])) for name in names) > cells.size:
            raise
        y = _ask(kind, table, _respelled(numbers, names))
    else:
        if _is_numeric(y) and not (plain := _respelled(numbers, names)).equals(cells):
            y = _ask(kind, table, plain)
    if isinstance(y, list):
        _note_lookalikes({names[0]: pd.Series(sorted(set().union(*y)), dtype=object)})
        return y
    values = np.asarray(y)
    if values.dtype.kind == "f" and values.size == cells.size:
        values = values.reshape(cells.shape)
        _refuse(table, cells, ~np.isfinite(values), "a target must be a finite number")
        if (values < 0).any() and not _accepts(kind, y) and _accepts(kind, abs(y)):
            _refuse(table, cells, values < 0, f"{kind.name} takes no negative values")
    elif values.dtype == object:
        _note_lookalikes(cells)
    return y


def read_amounts(table: Table, name: str, what: str, numbers: NumberReader | None = None) -> Array:
    """A column of weights or costs. `numbers` brings the evidence of other columns and of training."""
    amounts, cells = (numbers or NumberReader(table, [])).read(name), table.column(name).to_frame()
    _refuse(table, cells, np.isnan(amounts)[:, None], f"a {what} must be a number")
    _refuse(table, cells, amounts[:, None] < 0, f"a {what} cannot be negative")
    return amounts


def read_names(table: Table, name: str, what: str) -> Array:
    """A column of groups or actions, as typed."""
    cells = table.column(name).to_frame()
    _refuse(table, cells, cells == "", f"every row needs its {what}")
    names: Array = cells[name].to_numpy(dtype=object)
    return names


def respell_as_in_training(table: Table, name: str, known: Array) -> None:
    """Another program may have written 1 as 1.0, or TRUE as true."""
    cells = table.column(name)
    unseen = set(cells.unique()) - set(known)
    if unseen and (known_as := respellings(unseen, known)):
        table.text[name] = cells.replace(known_as)
        cell = min(known_as)
        warnings.warn(
            f"{table.source}, column {name!r}: {cell!r} is read as {known_as[cell]!r}", stacklevel=2
        )


def _ask(kind: Kind, table: Table, cells: Any) -> Any:
    try:
        return kind.read_targets(cells)
    except ValueError as error:
        message = str(error)
    # A kind that simply converts its columns quotes the faulty cell, but not its place.
    if not any(repr(name) in message for name in cells):
        is_quoted = cells.map(lambda cell: message.endswith(f": {cell!r}"))
        _refuse(table, cells, is_quoted, "a target must be a number")
    raise ValueError(f"{table.source}: {message}")


def _is_numeric(y: Any) -> bool:
    return not isinstance(y, list) and np.asarray(y).dtype.kind in "fiu"


def _respelled(numbers: NumberReader, names: Sequence[str]) -> Any:
    numbers.witnesses += names  # only now is it known that 2,5 is a number, and not two labels
    return pd.DataFrame({name: numbers.respell(name) for name in names}, dtype=object)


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
        spellings: dict[Any, str] = {}
        for label in cells[name].unique():
            if (first := spellings.setdefault(meaning(label), label)) != label:
                warnings.warn(f"column {name!r} has {first!r} and {label!r}, which stay apart", stacklevel=2)
                break
