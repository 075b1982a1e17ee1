"""Turns typed columns into a matrix for learners."""

from __future__ import annotations

import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from ..plugin import Array, State
from .columns import Columns
from .schema import Schema, strings
from .spelling import respellings
from .text import Vocabulary

_MAX_DENSE_ONE_HOT_CELLS = 25_000_000  # 200 MB
_MAX_ALWAYS_DENSE_LEVELS = 100
_FEWEST_NOTED = 5


@dataclass(frozen=True)
class Preparation:
    """What was learned from the training rows, as plain names and arrays.

    A number becomes `(x - centre) * factor`, with `fill` for a missing x. Each level of a category
    becomes a 0/1 column; missing is a level, and an unseen one is all zeros. Each free text becomes a
    column for each term of its vocabulary.
    """

    schema: Schema
    fill: Array
    centre: Array
    factor: Array
    levels: list[list[str]]
    vocabularies: list[Vocabulary]
    is_sparse: bool

    @classmethod
    def fit(cls, columns: Columns) -> Preparation:
        levels = [sorted(set(column)) for column in columns.categories.T]
        n_levels = sum(map(len, levels))
        is_huge = (
            n_levels > _MAX_ALWAYS_DENSE_LEVELS
            and n_levels * len(columns.categories) > _MAX_DENSE_ONE_HOT_CELLS
        )
        vocabularies = [Vocabulary.fit(cells) for cells in columns.texts]
        is_wordy = sum(len(vocabulary.terms) for vocabulary in vocabularies) > _MAX_ALWAYS_DENSE_LEVELS
        came_sparse = sparse.issparse(columns.numbers)
        fill, centre, factor = (_fit_sparse if came_sparse else _fit_dense)(columns.numbers)
        return cls(
            columns.schema, fill, centre, factor, levels, vocabularies, came_sparse or is_huge or is_wordy
        )

    def to_state(self) -> State:
        """Plain data for a model file. Later releases must go on reading these keys."""
        return {
            "schema": self.schema.to_state(),
            "fill": self.fill,
            "centre": self.centre,
            "factor": self.factor,
            "levels": [strings(levels) for levels in self.levels],
            "vocabularies": [{"terms": strings(each.terms), "idf": each.idf} for each in self.vocabularies],
            "is_sparse": bool(self.is_sparse),
        }

    @classmethod
    def from_state(cls, state: State) -> Preparation:
        return cls(
            Schema.from_state(state["schema"]),
            state["fill"],
            state["centre"],
            state["factor"],
            [levels.tolist() for levels in state["levels"]],
            [Vocabulary(each["terms"].tolist(), each["idf"]) for each in state["vocabularies"]],
            bool(state["is_sparse"]),
        )

    def transform(self, columns: Columns) -> Any:
        numbers = self._numbers(columns.numbers)
        categories = zip(self.schema.categories, columns.categories.T, self.levels, strict=True)
        blocks = [_one_hot(name, cells, levels) for name, cells, levels in categories]
        blocks += [
            each.transform(cells) for each, cells in zip(self.vocabularies, columns.texts, strict=True)
        ]
        if not self.is_sparse:
            return np.hstack([numbers, *(block.toarray() for block in blocks)])
        joined = sparse.hstack([sparse.csr_array(numbers), *blocks], format="csr")
        # libsvm and liblinear take only 32-bit indices.
        joined.indices, joined.indptr = sparse.safely_cast_index_arrays(joined, np.int32)
        joined.sort_indices()
        return joined

    def _numbers(self, numbers: Any) -> Any:
        if sparse.issparse(numbers):
            if self.is_sparse and not self.centre.any():
                scaled, column = numbers.copy(), numbers.indices
                filled = np.where(np.isnan(scaled.data), self.fill[column], scaled.data)
                scaled.data = filled * self.factor[column]
                return scaled
            numbers = numbers.toarray()
        return (np.where(np.isnan(numbers), self.fill, numbers) - self.centre) * self.factor


def _fit_dense(numbers: Array) -> tuple[Array, Array, Array]:
    fill = np.array([_median(column) for column in numbers.T])
    filled = np.where(np.isnan(numbers), fill, numbers)
    # A column that never varies teaches nothing, so its later values must not move any answer.
    varies = np.ptp(filled, axis=0) > 0
    return fill, filled.mean(axis=0), np.divide(1, filled.std(axis=0), out=np.zeros(len(fill)), where=varies)


def _fit_sparse(numbers: Any) -> tuple[Array, Array, Array]:
    """Divide by the largest size and do not centre: zeros stay zeros, and 0/1 columns stay as they are."""
    by_column, width = numbers.tocsc(), numbers.shape[1]
    fill, largest = np.zeros(width), np.zeros(width)
    np.fmax.at(largest, numbers.indices, np.abs(numbers.data))
    for column in np.flatnonzero(np.diff(by_column.indptr)):
        stored = by_column.data[by_column.indptr[column] : by_column.indptr[column + 1]]
        if 2 * len(stored) >= numbers.shape[0] or np.isnan(stored).any():  # else the median is 0
            fill[column] = _median(np.pad(stored, (0, numbers.shape[0] - len(stored))))
    return fill, np.zeros(width), 1 / np.where(largest > 0, largest, 1)


def _median(values: Array) -> float:
    present = values[~np.isnan(values)]
    return float(np.median(present)) if len(present) else 0.0


def _one_hot(name: str, cells: Array, levels: list[str]) -> Any:
    index = pd.Index(levels, dtype=object)
    codes = index.get_indexer(cells)
    if len(unseen := cells[codes < 0]):
        known_as = respellings(set(unseen), levels)
        codes[codes < 0] = index.get_indexer([known_as.get(cell, cell) for cell in unseen])
    if ((codes < 0) & (cells != "")).sum() >= max(_FEWEST_NOTED, len(codes) // 2 + 1):
        note = f"most cells of column {name!r} hold values that training never saw, which count for nothing"
        warnings.warn(note, stacklevel=2)
    rows = np.flatnonzero(codes >= 0)
    return sparse.csr_array((np.ones(len(rows)), (rows, codes[rows])), shape=(len(cells), len(levels)))
