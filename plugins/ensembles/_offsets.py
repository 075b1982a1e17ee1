"""Finds the offset for each class's values with which the highest value serves a metric best.

Counts are kept apart for a few parts of the rows. Leaving out one part at a time gives a jackknife's standard
error for the gain of each candidate, and the candidate that gains most after paying for its error wins.
"""

import numpy as np

from redcomp.plugin import Array

from ._held_out import without_certainty
from ._metrics import Metric

_PARTS = 10
_SWEEPS = 2
# The standard errors that a gain must exceed. A class's own offset is one try among many, so it pays more.
_FOR_ALL, _FOR_ONE = 0.5, 2.0


def tune_offsets(values: Array, y: Array, weight: Array, metric: Metric, rng: np.random.Generator) -> Array:
    if np.ptp(y) == 0 or (clipped := without_certainty(values)) is None:
        return np.zeros(values.shape[1])
    search = _Search(clipped, y, weight / weight.sum(), metric, rng)
    if search.k == 2:
        search.move(int(search.actual[0].argmin()), 256, _FOR_ALL)
        return search.offsets
    search.move_by_size()
    for _ in range(_SWEEPS):
        if not sum(search.move(c, 32, _FOR_ONE) for c in np.flatnonzero(search.actual[0]).tolist()):
            break
    return search.offsets


class _Search:
    """Arrays of counts have the axes (candidate, part, class)."""

    offsets: Array
    labels: Array

    def __init__(
        self, values: Array, y: Array, weight: Array, metric: Metric, rng: np.random.Generator
    ) -> None:
        self.values, self.y, self.weight, self.metric = values, y, weight, metric
        self.k, self.n_parts = values.shape[1], min(_PARTS, len(y))
        self.part = np.argsort(np.lexsort((rng.random(len(y)), y))) % self.n_parts
        self.actual = self._pooled(self._count(y, weight)[0])
        self._adopt(np.zeros(self.k))

    def move_by_size(self) -> None:
        """One number moves all classes, in proportion to the logarithm of their shares."""
        shares = self.actual[0]
        rarity = -np.log(shares.clip(shares[shares > 0].min())) * (shares > 0)
        if (spread := rarity[shares > 0].std()) > 1e-9:
            unit = self.values.std(axis=1).mean() / spread
            candidates = np.geomspace(1 / 128, 2, 20)[:, None] * unit * rarity
            counts = [self._tally((self.values + offsets).argmax(axis=1)) for offsets in candidates]
            hits, said = np.concatenate(counts, axis=1)
            if (best := self._choose(hits, said, _FOR_ALL)) is not None:
                self._adopt(candidates[best])

    def move(self, c: int, n_candidates: int, price: float) -> bool:
        """Try other offsets for one class. A row goes to it once the offset passes the row's margin."""
        rows, rival = np.arange(len(self.y)), self.labels.copy()
        others = self.values[rival == c] + self.offsets
        others[:, c] = -np.inf
        rival[rival == c] = others.argmax(axis=1)
        margins = self.values[rows, rival] + self.offsets[rival] - self.values[:, c]
        # Only a row of the class itself is worth reaching for.
        own = margins[self.y == c] if (self.y == c).any() else margins
        edges = np.quantile(own, np.linspace(0, 1, n_candidates), method="nearest")
        edges = np.unique([margins.min() - 1, *edges])
        step, n_steps = np.searchsorted(edges, margins), len(edges) + 1

        def counts(of_c: Array, of_rival: Array) -> Array:
            kept = self._count(rival, of_rival, step, n_steps)[::-1].cumsum(axis=0)[::-1][1:]
            won = np.bincount(step * self.n_parts + self.part, of_c, n_steps * self.n_parts)
            kept[..., c] = won.reshape(n_steps, -1).cumsum(axis=0)[:-1]
            return kept

        hits = counts(self.weight * (self.y == c), self.weight * (self.y == rival))
        if (best := self._choose(hits, counts(self.weight, self.weight), price)) is None:
            return False
        beyond = margins[margins > edges[best]]
        self.offsets[c] = (edges[best] + (beyond.min() if len(beyond) else edges[best] + 1)) / 2
        self.labels = np.where(margins <= edges[best], c, rival)
        return True

    def _adopt(self, offsets: Array) -> None:
        self.offsets, self.labels = offsets, (self.values + offsets).argmax(axis=1)

    def _choose(self, hits: Array, said: Array, price: float) -> int | None:
        """The candidate to take in place of the present labels, if any."""
        hits_now, said_now = self._pooled(self._tally(self.labels))
        now = self.metric(hits_now, said_now, self.actual)
        gains = self.metric(self._pooled(hits), self._pooled(said), self.actual) - now
        net = gains[:, 0] - price * np.sqrt((self.n_parts - 1) * gains[:, 1:].var(axis=1))
        return int(net.argmax()) if net.max() > 1e-12 else None

    def _tally(self, labels: Array) -> Array:
        return np.array([self._count(labels, w) for w in (self.weight * (labels == self.y), self.weight)])

    def _count(self, labels: Array, weight: Array, step: Array | int = 0, n_steps: int = 1) -> Array:
        cells = (step * self.n_parts + self.part) * self.k + labels
        return np.bincount(cells, weight, n_steps * self.n_parts * self.k).reshape(n_steps, -1, self.k)

    def _pooled(self, counts: Array) -> Array:
        """In place of the parts: all of them, then all but each. Sums keep an absent class at exactly 0."""
        return np.asarray(np.vstack([np.ones(self.n_parts), 1 - np.eye(self.n_parts)]) @ counts)
