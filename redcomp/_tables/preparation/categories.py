"""A column of categories: as it is, as 0/1 columns, or by its levels' mean targets if they are very many."""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import sparse

from ...plugin import Array, Traced
from ..cells import Coded
from ..spelling import respellings
from .assembly import Part, lookup
from .tally import Tally
from .target_means import HeldOut

MOST_LEVELS = 255  # what histogram trees take
_COMMONEST = 50
_FEWEST_NOTED, _FEWEST_NOTED_OF_MANY = 5, 100  # among words or names, a run of new ones is ordinary


def are_most_unseen(n_unseen: int, n_rows: int, n_levels: int) -> bool:
    fewest = _FEWEST_NOTED if n_levels <= MOST_LEVELS else _FEWEST_NOTED_OF_MANY
    return n_unseen >= max(fewest, n_rows // 2 + 1)


@dataclass
class Categories:
    name: str
    levels: Array
    marked: Array
    """The levels that get a 0/1 column."""
    means: Array | None = None
    """If some get none: a row of target means for each level."""

    @classmethod
    def fit(cls, name: str, tally: Tally, *, marks_all: bool) -> Self:
        levels, counts = tally
        order = np.argsort(levels)
        n_marked = len(order) if marks_all or len(order) <= MOST_LEVELS else _COMMONEST
        return cls(name, levels[order], np.sort(np.argsort(-counts[order], kind="stable")[:n_marked]))

    @property
    def needs_means(self) -> bool:
        return len(self.marked) < len(self.levels)

    def marks(self, cells: Coded) -> Any:
        """A 0/1 column for every level. An unseen value has none."""
        return self._identity()[self._codes(cells)]

    @property
    def native_levels(self) -> range:
        """The categories of its column in a frame, where a gap is none."""
        return range(max(1, len(self.levels) - (self.levels[0] == "")))

    def as_they_are(self, cells: Coded | Traced) -> Part:
        codes = np.maximum(self._codes(cells) - (self.levels[0] == ""), -1)
        if isinstance(codes, Traced):
            return lookup(np.where(codes < 0, np.nan, codes), None)
        return pd.Categorical.from_codes(codes, self.native_levels).__getitem__  # type: ignore[no-any-return]

    def parts(self, cells: Coded | Traced, held_out: HeldOut | None, *, with_marks: bool) -> Iterator[Part]:
        codes, identity = self._codes(cells), self._identity()
        if held_out:
            yield held_out.means(identity[codes]).__getitem__
        elif self.means is not None:
            yield lookup(identity @ self.means, codes)
        if not with_marks and self.means is not None:
            return
        if isinstance(codes, Traced):
            yield lookup(codes[:, None] == self.marked, None)
        else:
            yield lookup(identity if self.means is None else identity[:, self.marked], codes)

    def _identity(self) -> Any:
        """With a last row of zeros, for the code -1."""
        return sparse.eye_array(len(self.levels) + 1, len(self.levels), format="csr")

    def _codes(self, cells: Coded | Traced) -> Any:
        if isinstance(cells, Traced):  # a graph has looked them up as they came in
            return cells
        index = pd.Index(self.levels, dtype=object)
        codes = index.get_indexer(cells.values)
        if unseen := {value for value, code in zip(cells.values, codes, strict=True) if code < 0 and value}:
            codes = index.get_indexer(cells.replaced(respellings(unseen, self.levels)).values)
            n_unseen = ((codes[cells.codes] < 0) & cells.map(bool, bool)).sum()
            if are_most_unseen(n_unseen, len(cells.codes), len(self.levels)):
                note = "hold values that training never saw, which count for nothing"
                warnings.warn(f"most cells of column {self.name!r} {note}", stacklevel=2)
        return np.asarray(codes[cells.codes])
