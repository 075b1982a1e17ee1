"""The answers of all folds as one test, with its slices and the doubt in its metrics."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from .._model.tested import Tested
from ..plugin import Array
from ..plugin._warnings import recording
from ..plugin.kit.groups import number_groups

LEVEL, RESAMPLES = 0.95, 500
_MOST_ROWS = 10_000  # in one resample
_FEWEST_UNITS = 5


class Pool(NamedTuple):
    """Folds are joined, unless their encodings differ, as survival's grids of times do."""

    parts: list[Tested]

    @classmethod
    def of(cls, folds: Sequence[Tested]) -> Pool:
        alike: list[list[Tested]] = []
        for fold in folds:
            own = next((each for each in alike if _same(each[0].encoding, fold.encoding)), None)
            if own is None:
                alike.append(own := [])
            own.append(fold if fold.rows.groups is None else fold.regrouped(number_groups(fold.rows.groups)))
        return cls(sorted(map(Tested.joined, alike), key=lambda part: -len(part.rows.X)))

    @property
    def n_rows(self) -> int:
        return sum(len(part.rows.X) for part in self.parts)

    def only(self, is_chosen: Array) -> Pool:
        """`is_chosen` goes by the rows' positions in their table. Rows of weight 0 are left out."""
        parts = []
        for part in self.parts:
            counts = True if part.rows.weight is None else part.rows.weight > 0
            if len(chosen := np.flatnonzero(is_chosen[part.rows.X] & counts)):
                parts.append(part.take(chosen))
        return Pool(parts)

    def metrics(self) -> dict[str, float]:
        """Each is the mean, by weight, over the parts in which it is defined."""
        with recording():  # the whole test has given its warnings
            found = [part.metrics() for part in self.parts]
        sizes = np.array(
            [len(p.rows.X) if p.rows.weight is None else p.rows.weight.sum() for p in self.parts]
        )
        means = {}
        for name in dict.fromkeys(itertools.chain(*found)):
            values = np.array([each.get(name, np.nan) for each in found])
            known = ~np.isnan(values)
            means[name] = (
                float(values[known] @ (sizes[known] / sizes[known].sum())) if known.any() else np.nan
            )
        return means

    def intervals(
        self, metrics: Mapping[str, float], n_resamples: int, seed: int, tell: Callable[[], object] = int
    ) -> dict[str, tuple[float, float]]:
        """Bootstrap intervals about these values. `tell` is called after each resample.

        Of many rows only a share is drawn, and the spread is narrowed by the root of that share.
        """
        pool = self.only(np.ones(1 + max(part.rows.X.max() for part in self.parts), bool))
        units = [_Units(part) for part in pool.parts]
        if sum(map(len, units)) < _FEWEST_UNITS or not n_resamples:
            return {}
        rng, share, samples = np.random.default_rng(seed), min(1, _MOST_ROWS / pool.n_rows), []
        sizes = [min(len(each), max(_FEWEST_UNITS, round(share * len(each)))) for each in units]
        for _ in range(n_resamples):
            drawn = [each.drawn(size, rng) for each, size in zip(units, sizes, strict=True)]
            samples.append(Pool(drawn).metrics())
            tell()
        kind, narrowing = self.parts[0].kind, np.sqrt(sum(sizes) / sum(map(len, units)))
        found = {}
        for name, value in metrics.items():
            values = np.array([sample.get(name, np.nan) for sample in samples])
            values = values[np.isfinite(values)]
            is_doubt = name in kind.standard_errors or name in kind.interval_ends
            if np.isfinite(value) and 2 * len(values) > n_resamples and not is_doubt:
                low, middle, high = np.quantile(values, [(1 - LEVEL) / 2, 0.5, (1 + LEVEL) / 2])
                # Resamples miss rare classes, which shifts some metrics, so only their spread is used.
                ends = value + narrowing * (np.array([low, high]) - middle)
                found[name] = tuple(ends.clip(min(value, values.min()), max(value, values.max())).tolist())
        return found

    def slices(self, codes: Array, names: Sequence[str]) -> Iterator[tuple[str, Pool]]:
        """`codes` has a position among the names for each row of the table."""
        pools = ((name, self.only(codes == code)) for code, name in enumerate(names))
        return ((name, pool) for name, pool in pools if pool.parts)


class _Units:
    """What is drawn: whole groups if there are any, and otherwise rows."""

    def __init__(self, part: Tested) -> None:
        groups = part.rows.groups
        self._part, self._has_groups = part, groups is not None and bool(np.ptp(groups))
        groups = number_groups(groups) if self._has_groups else np.arange(len(part.rows.X))
        self._order, self._sizes = np.argsort(groups, kind="stable"), np.bincount(groups)
        self._ends = self._sizes.cumsum()

    def __len__(self) -> int:
        return len(self._sizes)

    def drawn(self, size: int, rng: np.random.Generator) -> Tested:
        chosen = rng.integers(len(self), size=size)
        if not self._has_groups:
            return self._part.take(chosen)
        sizes = self._sizes[chosen]
        places = np.repeat(self._ends[chosen] - sizes.cumsum(), sizes) + np.arange(sizes.sum())
        # A group that is drawn twice is two groups.
        return self._part.take(self._order[places]).regrouped(np.repeat(np.arange(size), sizes))


def _same(a: Any, b: Any) -> bool:
    if isinstance(a, Mapping) and isinstance(b, Mapping):
        return a.keys() == b.keys() and all(_same(a[key], b[key]) for key in a)
    if isinstance(a, list | tuple) and isinstance(b, list | tuple):
        return len(a) == len(b) and all(map(_same, a, b))
    return bool(np.array_equal(a, b))
