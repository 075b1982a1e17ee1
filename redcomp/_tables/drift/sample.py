"""A random sample of rows that come in chunks."""

import numpy as np

from ..columns import Columns

_MOST_ROWS, _FEWEST_ROWS, _MOST_BYTES = 10_000, 500, 2**24


class Sample:
    """Each row draws a lot, and the lowest stay, in the rows' order."""

    def __init__(self, rng: np.random.Generator) -> None:
        self._rng, self._lots, self._size = rng, np.zeros(0), _MOST_ROWS
        self._kept: list[Columns] = []
        self.n_seen = 0

    def add(self, chunk: Columns) -> None:
        self.n_seen += len(chunk)
        self._size = min(self._size, max(_FEWEST_ROWS, _MOST_BYTES * len(chunk) // max(chunk.nbytes, 1)))
        lots = np.append(self._lots, self._rng.random(len(chunk)))
        stay, n_old = np.sort(np.argsort(lots)[: self._size]), len(self._lots)
        parts = [*(each[stay[stay < n_old]] for each in self._kept), chunk[stay[stay >= n_old] - n_old]]
        self._kept, self._lots = [Columns.joined([part for part in parts if len(part)])], lots[stay]

    @property
    def rows(self) -> Columns:
        return self._kept[0]
