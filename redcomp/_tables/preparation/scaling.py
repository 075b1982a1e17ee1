"""Numbers with their gaps filled, on a scale that no single value can ruin."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from ...plugin import Array

_TAIL = 0.05
_FAR = 20  # times the span of the values between the tails
_JUMP = 3
_BLOCK_CELLS = 2**18
_LARGEST = 1e38  # trees work in single precision


class Scaling(NamedTuple):
    """A number is clipped to `low` and `high`, and becomes `(x - centre) * factor`. A gap is `fill`."""

    fill: Array
    centre: Array
    factor: Array
    low: Array
    high: Array
    gappy: Array
    """The columns that had gaps in training."""

    @classmethod
    def fit(cls, numbers: Any) -> Scaling:
        """Sparse numbers are divided by their largest size and not centred, so 0 and 1 stay as they are."""
        step = max(1, _BLOCK_CELLS // max(numbers.shape[0], 1))
        starts = range(0, max(numbers.shape[1], 1), step)
        blocks = [numbers.tocsc()] if sparse.issparse(numbers) else [numbers[:, j : j + step] for j in starts]
        *fields, n_gaps = np.hstack(list(map(_measure, blocks)))
        return cls._make([*fields, np.flatnonzero(n_gaps)])

    @property
    def is_clipped(self) -> Array:
        return np.asarray(np.isfinite(self.low) | np.isfinite(self.high))

    def wild_marks(self, numbers: Array) -> Array:
        """For each column that is clipped, 1 above its range and -1 below."""
        return (1.0 * (numbers > self.high) - (numbers < self.low))[:, self.is_clipped]

    def apply(self, numbers: Any, takes: frozenset[str]) -> Any:
        if sparse.issparse(numbers) and self.centre.any():
            numbers = numbers.toarray()
        at: Any = numbers.indices if sparse.issparse(numbers) else slice(None)
        values = numbers.data if sparse.issparse(numbers) else numbers
        values = values if "gaps" in takes else np.where(np.isnan(values), self.fill[at], values)
        if "any_scale" not in takes:
            values = values.clip(self.low[at], self.high[at]) if self.is_clipped.any() else values
            values = values - self.centre[at]
            values *= self.factor[at]
        elif (values > _LARGEST).any() or (values < -_LARGEST).any():
            values = values.clip(-_LARGEST, _LARGEST)
        if sparse.issparse(numbers):
            return sparse.csr_array((values, at, numbers.indptr), numbers.shape)
        return values


def _measure(block: Any) -> Array:
    """A row for each field of `Scaling`. The columns' sorted values lie end to end, so none needs a loop."""
    (n_rows, width), is_centred = block.shape, not sparse.issparse(block)
    owners = np.arange(width).repeat(n_rows if is_centred else np.diff(block.indptr))
    values = np.sort(block.T).ravel() if is_centred else block.data[np.lexsort([block.data, owners])]
    n_zeros, is_known = n_rows - np.bincount(owners, minlength=width), ~np.isnan(values)
    values, owners = values[is_known], owners[is_known]
    counts, n_negative = (
        np.bincount(owners, minlength=width),
        np.bincount(owners[values < 0], minlength=width),
    )
    starts, padded, n_gaps = counts.cumsum() - counts, np.append(values, 0), n_rows - n_zeros - counts

    def ranked(rank: Array) -> Array:
        """Counting the zeros that are not stored."""
        is_zero = (n_negative <= rank) & (rank < n_negative + n_zeros) | (counts == 0)
        return padded[np.where(is_zero, -1, starts + rank - n_zeros * (rank >= n_negative))]

    n_known = counts + n_zeros
    is_new = np.ones(len(values), bool)
    is_new[1:] = (values[1:] != values[:-1]) | (owners[1:] != owners[:-1])
    distinct, their_owners = values[is_new], owners[is_new]
    high = _last_ordinary(distinct, their_owners, width)
    low = -_last_ordinary(-distinct[::-1], width - 1 - their_owners[::-1], width)[::-1]
    fill = (ranked((n_known - 1) // 2) / 2 + ranked(n_known // 2) / 2).clip(low, high)
    size = np.maximum(-ranked(0 * counts).clip(low, high), ranked(n_known - 1).clip(low, high))
    size[size == 0] = 1
    if not is_centred:
        return np.array([fill, 0 * fill, (counts > 0) / size, low, high, n_gaps])
    units = values.clip(low[owners], high[owners]) / size[owners]  # so that the squares cannot overflow
    mean = (np.bincount(owners, units, width) + n_gaps * (fill / size)) / n_rows
    squares = np.bincount(owners, (units - mean[owners]) ** 2, width) + n_gaps * (fill / size - mean) ** 2
    varies = np.bincount(their_owners, minlength=width) > 1  # otherwise it must move no answer
    factor = varies / size / np.sqrt(np.where(varies, squares, 1) / n_rows)
    return np.array([fill, varies * mean * size, factor, low, high, n_gaps])


def _last_ordinary(distinct: Array, owners: Array, width: int) -> Array:
    """Each column's largest value before a jump to far beyond the rest; infinity if there is no such jump.

    A long tail has none. Repeats count once, so that a code for missing is found however common it is.
    """
    counts = np.bincount(owners, minlength=width)
    ends, tails = counts.cumsum(), np.maximum(1, (_TAIL * counts).astype(np.intp))
    tops, bottoms = np.where(counts < 3, ends, ends - tails - 1), ends - counts + tails * (counts > 3)
    beyond = np.flatnonzero(np.arange(len(owners)) > tops[owners])
    own = owners[beyond]
    # Halves cannot overflow.
    reach, before, span = (
        distinct[at] / 2 - distinct[bottoms[own]] / 2 for at in (beyond, beyond - 1, tops[own])
    )
    wild, last = beyond[(reach / _FAR > span) & (reach / _JUMP > before)], np.full(width, np.inf)
    np.minimum.at(last, owners[wild], distinct[wild - 1])
    return last
