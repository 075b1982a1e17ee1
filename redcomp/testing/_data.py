"""Random problems of any kind, and comparisons between arrays."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from ..plugin import Array, Kind, Problem, State
from ..plugin._features import take_rows
from ._failure import dense


@dataclass
class Sample:
    """Targets and metadata as a user would give them."""

    kind: Kind
    y: Any
    metadata: dict[str, Any]
    encoding: State

    @classmethod
    def draw(cls, kind: Kind, rng: np.random.Generator, n_rows: int, k: int) -> Self:
        y, metadata = kind.sample(rng, n_rows, k)
        return cls(kind, y, metadata, kind.learn_encoding(y, None))

    def take(self, rows: Array) -> Sample:
        y = None if self.y is None else take_rows(self.y, rows)
        metadata = {name: take_rows(values, rows) for name, values in self.metadata.items()}
        return Sample(self.kind, y, metadata, self.encoding)

    def problem(self, X: Any, weight: Array | None = None) -> Problem:
        blank = Problem(self.kind.view(X, self.metadata), weight=weight)
        problem = self.kind.encode(blank, self.y, self.encoding, self.metadata)
        self.kind.adopt(problem)
        return problem


def with_their_groups(groups: Array | None, rows: Array) -> Array:
    """These rows or, where there are groups, the whole of theirs, one group after another."""
    if groups is None:
        return rows
    return np.concatenate([np.flatnonzero(groups == group) for group in dict.fromkeys(groups[rows].tolist())])


def same(a: Any, b: Any, tolerance: float = 1e-7) -> bool:
    a, b = dense(a), dense(b)
    if a.shape == b.shape and a.dtype.kind == "f":
        return bool(np.allclose(a, b, rtol=tolerance, atol=tolerance, equal_nan=True))
    return bool(np.array_equal(a, b))
