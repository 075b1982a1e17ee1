"""Which rows form a sequence, and where each stands in its own."""

from __future__ import annotations

from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from scipy import sparse

from redcomp.plugin import Array


def number_groups(groups: Any) -> Array:
    """A number for each row's group, counting from 0."""
    import pandas as pd

    ids = np.asarray(groups, dtype=object if isinstance(groups, list | tuple) else None)
    if ids.ndim != 1:
        raise ValueError(f"groups must name one sequence for each row, but has shape {ids.shape}")
    numbers = np.asarray(pd.factorize(ids)[0], dtype=np.intp)
    if (numbers < 0).any():
        raise ValueError(f"row {numbers.argmin()} belongs to no sequence: its group is missing")
    return numbers


def split_off(X: Any, column: int | str) -> tuple[Any, Any]:
    """X without a column, and that column."""
    shape: Any = getattr(X, "shape", ())
    if len(shape) != 2:
        raise ValueError(f"sequence(group={column}) reads a column, so X must be a matrix or a data frame")
    frame = nw.from_native(X, eager_only=True) if nw.dependencies.is_into_dataframe(X) else None
    if isinstance(column, str):
        if frame is None:
            raise ValueError(
                f"sequence(group={column}) names a column, but X has no column names; "
                "give the column's position, or pass groups="
            )
        if column not in frame.columns:
            raise ValueError(f"sequence(group={column}) names no column of X; it has {frame.columns[:20]}")
        column = frame.columns.index(column)
    if not -shape[1] <= column < shape[1]:
        raise ValueError(f"sequence(group={column}) is out of range: X has columns 0 to {shape[1] - 1}")
    column %= shape[1]
    others = np.delete(np.arange(shape[1]), column)
    if frame is not None:
        return frame[:, others.tolist()].to_native(), frame.get_column(frame.columns[column]).to_numpy()
    return X[:, others], X[:, [column]].toarray().ravel() if sparse.issparse(X) else X[:, column]


def previous_rows(groups: Array) -> Array:
    """For each row, the one before it in its sequence, or -1."""
    order = np.argsort(groups, kind="stable")
    follows = groups[order[1:]] == groups[order[:-1]]
    previous = np.full(len(groups), -1)
    previous[order[1:][follows]] = order[:-1][follows]
    return previous


def rows_by_step(groups: Array) -> list[Array]:
    """The first row of every sequence, then the second of those that have one, and so on."""
    order = np.argsort(groups, kind="stable")
    step = np.arange(len(groups)) - np.searchsorted(groups[order], groups[order])
    return np.split(order[np.argsort(step, kind="stable")], np.cumsum(np.bincount(step))[:-1])
