"""Asks a model about rows in which some of the user's columns hold other rows' values."""

import heapq
import math
import time
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from .._plan.introspection import taken_apart
from .._tables.columns import Columns
from ..plugin import Array, Features
from .inputs import Rows, as_sliceable
from .stack import FittedStack


def last_step(model: Any) -> Any:
    return taken_apart(model)[1]


class Swapper:
    """The user's own columns of X, each of which may fill several of its slots, as a vector does.

    `model` is a fitted `Reduction` or a `Pipeline` that ends in one. X is typed `Columns`, a pandas frame,
    a matrix or a column of texts. `origins` names the column that each derived one comes from.
    """

    def __init__(self, model: Any, X: Any, origins: Mapping[str, str] | None = None) -> None:
        self._fronts, self.reduction = taken_apart(model)
        self.stack: FittedStack = self.reduction.stack_
        slots = [(origins or {}).get(name, name) for name in _slot_names(X)]
        self._column_of, names = pd.factorize(np.array(slots, dtype=object))
        self.names: list[str] = names.tolist()
        self._is_feature = np.ones(len(slots), dtype=bool)
        kind = self.stack.plan.kind
        for parameter in () if self.stack.preparation or self._fronts else kind.column_parameters.values():
            if (at := getattr(kind, parameter)) is not None:  # metadata that travels in X
                self._is_feature[slots.index(at) if isinstance(at, str) else at] = False
        self.columns: Array = np.unique(self._column_of[self._is_feature])
        """Those of `names` that are features, by position."""

    def as_input(self, rows: Rows) -> Rows:
        """The rows as the `Reduction` takes them."""
        X = rows.X
        for front in self._fronts:
            X = front.transform(X)
        return rows._replace(X=as_sliceable(X)) if self._fronts else rows

    def features(self, rows: Rows) -> Features:
        return self.stack.features(self.as_input(rows).X, rows.metadata)

    def groups(self, rows: Rows) -> Array | None:
        kind = self.stack.plan.kind
        return self.features(rows).groups if kind.group_metadata in kind.metadata else None

    def differing(self, X: Any, donors: Any) -> Array:
        """The columns in which the two differ, the most often first."""
        counts = np.bincount(self._column_of, _differences(X, donors) * self._is_feature)
        return np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)]

    def swapped(self, rows: Rows, donors: Any, columns: Array) -> Rows:
        """The rows, with these columns taken from `donors`, an X of as many rows."""
        return rows._replace(X=_mixed(rows.X, donors, np.isin(self._column_of, columns)))


def strongest(columns: Array, effect: Callable[[Array], float], deadline: float) -> dict[int, float]:
    """The effects of single columns, where there is no time to try each of them.

    Blocks of columns are tried as one, and the most promising is halved again and again.
    """
    found: dict[int, float] = {}
    blocks = [(0.0, 0, len(columns))]
    while blocks:
        _, start, stop = heapq.heappop(blocks)
        middle = (start + stop + 1) // 2
        for first, last in ((start, middle), (middle, stop)):
            if time.monotonic() > deadline:
                return found
            size = abs(value := effect(columns[first:last])) if first < last else 0
            if last - first == 1:
                found[int(columns[first])] = value
            elif size:  # weak columns add up as noise does, and must not outbid one strong one
                heapq.heappush(blocks, (-size / math.sqrt(last - first), first, last))
    return found


def _slot_names(X: Any) -> list[str]:
    if isinstance(X, Columns):
        return [*X.schema.sources, *X.schema.categories, *X.schema.texts]
    if isinstance(X, pd.DataFrame):
        return list(map(str, X.columns))
    return [f"#{n + 1}" for n in range(X.shape[1] if getattr(X, "ndim", 1) == 2 else 1)]


def _differences(X: Any, other: Any) -> Array:
    """For each slot, in how many rows."""
    if isinstance(X, Columns):
        pairs = zip([*X.categories, *X.texts], [*other.categories, *other.texts], strict=True)
        return np.append(
            _differences(X.numbers, other.numbers), [(a.map() != b.map()).sum() for a, b in pairs]
        )
    if sparse.issparse(X):
        return np.ravel((other != X).sum(axis=0))
    a, b = np.asarray(X), np.asarray(other)
    return np.atleast_1d(((a != b) & ~(pd.isna(a) & pd.isna(b))).sum(axis=0))


def _mixed(X: Any, donors: Any, is_donated: Array) -> Any:
    if isinstance(X, Columns):
        of_numbers, of_cells = np.split(is_donated, [X.numbers.shape[1]])
        pairs = zip([*X.categories, *X.texts], [*donors.categories, *donors.texts], strict=True)
        cells = [pair[int(chosen)] for pair, chosen in zip(pairs, of_cells, strict=True)]
        numbers, n_categories = _mixed(X.numbers, donors.numbers, of_numbers), len(X.categories)
        return Columns(X.schema, numbers, cells[:n_categories], cells[n_categories:])
    if not is_donated.any():
        return X
    if isinstance(X, pd.DataFrame):
        X = X.copy()
        for position in np.flatnonzero(is_donated):
            X.isetitem(position, donors.iloc[:, position].array)
        return X
    if sparse.issparse(X):
        kept, given = X.copy(), donors.copy()
        kept.data[is_donated[kept.indices]] = 0
        given.data[~is_donated[given.indices]] = 0
        return kept + given
    return np.where(is_donated, donors, X) if getattr(X, "ndim", 1) == 2 else donors
