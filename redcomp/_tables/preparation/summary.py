"""What the training columns were like, in few enough numbers to keep with a model."""

from __future__ import annotations

import functools
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from ...plugin import Array, State
from ..cells import Coded
from ..columns import Columns
from ..schema import Schema
from ..spelling import respellings
from .categories import MOST_LEVELS
from .census import Census
from .gauges import Counts, counted, fences_for, gauged, lengths, quantiles, shares_under

MARKS = np.linspace(0, 1, 21)
_MOST_DENSE, _MOST_SPARSE = 1000, 200  # columns of numbers
_CELLS, _FEWEST_ROWS, _MOST_ROWS = 2**18, 1000, 5000  # that are looked at in training
_CHUNK_ROWS = 2000
_ARRAYS = ("watched", "fences", "marks", "under", "tied")


@dataclass(eq=False)
class Summary:
    """Its arrays have an entry for each of `names`. All but the first two fields are keys in model files."""

    schema: Schema
    levels: list[Array]
    """Of each column of categories, sorted. The preparation has them already."""
    watched: Array
    """Positions among the schema's numbers: all, unless they are very many."""
    fences: Array
    counts: Counts
    """Of a sample of the rows, but of all rows for categories."""
    marks: Array
    """The quantiles at MARKS."""
    under: Array
    """What `shares_under` gave for them."""
    tied: Array
    """How often the commonest value but 0 came."""
    rises: Array
    """Whether the values never fell from row to row, as a year or a counter does not."""

    @classmethod
    def of(cls, schema: Schema, census: Census) -> Summary:
        sample = census.numbers.sample
        watched, rows = _watched(schema, sample), np.arange(sample.shape[0])
        if len(rows) > (most := min(_MOST_ROWS, max(_FEWEST_ROWS, _CELLS // max(len(watched), 1)))):
            rows = np.sort(np.random.default_rng(0).choice(rows, most, replace=False))
        values = gauged(schema, watched, sample[rows], census.lengths[:, rows])
        levels, tallies = [], []
        for names, counts in census.categories:
            order, is_gap = np.argsort(names), names == ""
            levels.append(names[order])
            tallies.append(np.append((counts * ~is_gap)[order], [0, counts[is_gap].sum()]))
        fences, marks = fences_for(values), quantiles(values, MARKS)
        rises = (values[:, 1:] >= values[:, :-1]).all(axis=1) & (marks[-1] > marks[0])
        under = shares_under(values, marks).astype(np.float32)
        found = counted(values, fences, tallies)
        return cls(schema, levels, watched, fences, found, marks, under, _most_tied(values), rises)

    @functools.cached_property
    def types(self) -> dict[str, str]:
        """What each column that is no category holds, by name."""
        schema, numbers = self.schema, [self.schema.numbers[j] for j in self.watched]
        named = {"number": numbers, "date": schema.dates, "time": schema.times}
        named |= {"vector": list(schema.vectors), "text": schema.texts}
        return {name: sort for sort, names in named.items() for name in names}

    @property
    def names(self) -> list[str]:
        return list(self.types)

    def values(self, columns: Columns, rows: Any = slice(None)) -> Array:
        text_lengths = lengths(columns.texts, rows, len(columns))
        return gauged(self.schema, self.watched, columns.numbers[rows], text_lengths)

    def count(self, columns: Columns, *, thinned: bool = True) -> Counts:
        """A plain fault shows in a few thousand rows, so more are `thinned` to about that."""
        step = max(1, len(columns) // _CHUNK_ROWS) if thinned else 1
        rows: Any = slice(None)
        if step > 1:  # not at even distances, since rows may take turns
            n = len(columns) // step
            rows = step * np.arange(n) + np.random.default_rng(0).integers(step, size=n)
        levels = [_tally(*each, rows) for each in zip(self._places, columns.categories, strict=True)]
        return counted(self.values(columns, rows), self.fences, levels, step)

    def to_state(self) -> State:
        levels = np.concatenate([np.zeros(0, np.int64), *self.counts.levels])
        counts = self.counts._asdict() | {"levels": levels}
        return {name: getattr(self, name) for name in _ARRAYS} | {"counts": counts, "rises": self.rises * 1}

    @classmethod
    def from_state(cls, state: State, schema: Schema, levels: list[Array]) -> Summary:
        tallies = np.split(
            state["counts"]["levels"], np.cumsum([len(each) + 2 for each in levels], dtype=int)
        )
        parts: State = {"counts": Counts(**state["counts"] | {"levels": tallies[:-1]})}
        parts["rises"] = state["rises"] > 0
        return cls(schema, levels, **state | parts)

    @functools.cached_property
    def _places(self) -> list[dict[str, int]]:
        return [dict(zip(each, range(len(each)), strict=True)) for each in self.levels]


def _watched(schema: Schema, sample: Any) -> Array:
    """Of sparse columns the fullest, and of dense ones a spread."""
    width = len(schema.numbers)
    if not sparse.issparse(sample):
        return np.linspace(0, width, min(width, _MOST_DENSE), endpoint=False).astype(np.int64)
    filled = np.bincount(sample.indices, minlength=width)[:width]
    return np.sort(np.argsort(-filled, kind="stable")[:_MOST_SPARSE])


def _most_tied(values: Array) -> Array:
    ordered, places = np.sort(np.where(values == 0, np.nan, values)), np.arange(values.shape[1])
    starts = np.maximum.accumulate(places[1:] * (ordered[:, 1:] != ordered[:, :-1]), axis=1)
    return np.asarray((places[1:] - starts).max(axis=1, initial=0) + 1)


def _tally(known: dict[str, int], cells: Coded, rows: Any) -> Array:
    n, counts = len(known), np.bincount(cells.codes[rows])
    used = np.flatnonzero(counts)
    values = [cells.values[code] for code in used.tolist()]
    if n <= MOST_LEVELS and (unseen := [value for value in values if value and value not in known]):
        respelled = respellings(unseen, known)
        values = [respelled.get(value, value) for value in values]
    places = [known.get(value, n) if value else n + 1 for value in values]
    return np.bincount(places, counts[used], n + 2).astype(np.int64)
