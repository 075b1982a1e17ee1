"""One number for each cell of a column that is no category, and counts of where those numbers fall."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from ...plugin import Array
from ..cells import Coded
from ..schema import Schema
from .assembly import dense

GAP, ZERO, NEGATIVE, POSITIVE, BELOW, ABOVE, SMALL, LARGE = range(8)
"""The rows of `Counts.events`. From NEGATIVE on, they count neither gaps nor zeros."""
_FACTOR = 10  # halfway, on a log scale, to a unit that is 100 times another
_TAIL = 0.05


class Counts(NamedTuple):
    """Of some rows. Those of a file's parts add up."""

    n_rows: int
    events: Array
    least: Array
    greatest: Array
    levels: list[Array]
    """For each column of categories: each of training's levels, then unseen values, then gaps."""
    step: int = 1
    """Where only one row in so many was looked at, it counts so many times."""

    def plus(self, other: Counts) -> Counts:
        return Counts(
            self.n_rows + other.n_rows,
            self.events + other.events,
            np.fmin(self.least, other.least),
            np.fmax(self.greatest, other.greatest),
            list(map(np.add, self.levels, other.levels)),
            max(self.step, other.step),
        )


def lengths(texts: Sequence[Coded], rows: Any, n_rows: int) -> Array:
    """A row for each text column, with NaN for an empty cell."""
    found = np.empty((len(texts), n_rows))
    for own, cells in zip(found, texts, strict=True):
        own[:] = cells.map(len, float)
    return np.asarray(np.where(found, found, np.nan)[:, rows])


def gauged(schema: Schema, watched: Array, numbers: Any, text_lengths: Array) -> Array:
    """A row for each watched number, each date and time, each vector's norm and each text's length."""
    stop = len(schema.numbers) + len(schema.dates) + len(schema.times)
    parts = [dense(numbers[:, np.r_[watched, len(schema.numbers) : stop]]).T]
    for width in schema.vectors.values():
        parts.append(np.hypot.reduce(dense(numbers[:, stop : stop + width]), axis=1, initial=0, dtype=float))
        stop += width
    return np.ascontiguousarray(np.vstack([*parts, text_lengths]), np.float64)


def quantiles(values: Array, shares: Any) -> Array:
    """A row for each share. They are values that occur, or NaN for a column with none."""
    last = np.maximum(np.count_nonzero(~np.isnan(values), axis=1) - 1, 0)
    return np.take_along_axis(np.sort(values), np.rint(np.outer(last, shares)).astype(np.intp), axis=1).T


def fences_for(values: Array) -> Array:
    """The limits for BELOW, ABOVE, SMALL and LARGE. A new unit leaves zeros alone, so they have no say."""
    others = np.where(values == 0, np.nan, values)
    (low, high), [size] = quantiles(others, [_TAIL, 1 - _TAIL]), quantiles(np.abs(others), [0.5])
    with np.errstate(over="ignore"):
        span = np.where(high > low, high - low, size)
        return np.array([low - span, high + span, size / _FACTOR, size * _FACTOR])


def counted(values: Array, fences: Array, levels: list[Array], step: int = 1) -> Counts:
    low, high, small, large = fences[:, :, None]
    is_zero, size = values == 0, np.abs(values)
    events = [np.isnan(values), is_zero, values < 0, values > 0]
    events += [(values < low) & ~is_zero, (values > high) & ~is_zero, (size < small) & ~is_zero, size > large]
    return Counts(
        step * values.shape[1],
        step * np.array([each.sum(axis=1) for each in events]),
        np.fmin.reduce(values, axis=1),
        np.fmax.reduce(values, axis=1),
        [step * each for each in levels],
        step,
    )


def shares_under(values: Array, marks: Array) -> Array:
    """The shares of each column's known values that are under each of its marks, and that are not over."""
    found = np.zeros((2, *marks.shape))
    for j, column in enumerate(np.sort(values)):
        known = column[: column.searchsorted(np.nan)]
        found[:, :, j] = known.searchsorted(marks[:, j], "left"), known.searchsorted(marks[:, j], "right")
        found[:, :, j] /= max(len(known), 1)
    return found
