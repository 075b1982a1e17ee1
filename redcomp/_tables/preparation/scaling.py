"""Numbers with their gaps filled, on a scale that no single value can ruin."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from ...plugin import Array

_TAIL = 0.05
_FAR = 20  # times the span of the values between the tails
_JUMP = 3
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
        n_rows, width = numbers.shape
        fill, centre, factor = np.zeros((3, width))
        low, high, is_gappy = np.full(width, -np.inf), np.full(width, np.inf), np.zeros(width, bool)
        by_column = numbers.tocsc() if sparse.issparse(numbers) else None
        columns = numbers.T if by_column is None else np.split(by_column.data, by_column.indptr[1:])[:-1]
        for j, stored in enumerate(columns):
            values = np.sort(stored)
            values = values[: np.searchsorted(values, np.nan)]
            is_gappy[j], n_zeros = len(values) < len(stored), n_rows - len(stored)
            if not len(values):
                continue
            if n_zeros <= len(values):  # or else the median is 0
                whole = np.insert(values, np.searchsorted(values, 0), np.zeros(n_zeros))
                fill[j] = whole[(len(whole) - 1) // 2] / 2 + whole[len(whole) // 2] / 2
            distinct = values[np.append(True, values[1:] != values[:-1])]
            low[j], high[j] = -_last_ordinary(-distinct[::-1]), _last_ordinary(distinct)
            size = max(abs(max(low[j], values[0])), abs(min(high[j], values[-1]))) or 1
            if by_column is not None:
                factor[j] = 1 / size
            elif len(distinct) > 1:  # a column that never varies teaches nothing, so it moves no answer
                # In units of its size, so that the squares cannot overflow.
                filled = np.append(values.clip(low[j], high[j]), np.full(n_rows - len(values), fill[j]))
                filled /= size
                centre[j], factor[j] = filled.mean() * size, 1 / size / filled.std()
        return cls(fill.clip(low, high), centre, factor, low, high, np.flatnonzero(is_gappy))

    @property
    def is_clipped(self) -> Array:
        return np.asarray(np.isfinite(self.low) | np.isfinite(self.high))

    def apply(self, numbers: Any, takes: frozenset[str]) -> Any:
        if sparse.issparse(numbers) and self.centre.any():
            numbers = numbers.toarray()
        at: Any = numbers.indices if sparse.issparse(numbers) else slice(None)
        values = numbers.data if sparse.issparse(numbers) else numbers
        values = values if "gaps" in takes else np.where(np.isnan(values), self.fill[at], values)
        if "any_scale" not in takes:
            values = (values.clip(self.low[at], self.high[at]) - self.centre[at]) * self.factor[at]
        elif (values > _LARGEST).any() or (values < -_LARGEST).any():
            values = values.clip(-_LARGEST, _LARGEST)
        if sparse.issparse(numbers):
            return sparse.csr_array((values, at, numbers.indptr), numbers.shape)
        return values


def _last_ordinary(distinct: Array) -> float:
    """The largest value before a jump to far beyond the rest; infinity if there is no such jump.

    A long tail has none. Repeats count once, so that a code for missing is found however common it is.
    """
    tail = max(1, int(_TAIL * len(distinct)))
    if len(distinct) < 3:
        return np.inf
    bottom = distinct[tail if len(distinct) > 3 else 0]
    reach = distinct[-tail - 1 :] / 2 - bottom / 2  # halves cannot overflow
    is_wild = (reach[1:] / _FAR > reach[0]) & (reach[1:] / _JUMP > reach[:-1])
    return float(distinct[-tail - 1 + is_wild.argmax()]) if is_wild.any() else np.inf
