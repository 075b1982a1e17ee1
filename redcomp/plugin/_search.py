"""What `compare` tells plugins, so that they can say what is worth trying."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import NamedTuple

from ._prediction import Prediction
from ._problem import Problem
from ._types import Want


@dataclass(frozen=True)
class Survey:
    """The size and shape of the data, as a learner of plain numbers would get it."""

    n_rows: int = 1000
    n_features: int = 10
    n_classes: int = 2
    """Or labels, or outputs; 0 for a kind that has none."""
    spread: float = 10.0
    """The features' variances, summed."""
    target_spread: float = 1.0
    """The standard deviation of targets that are numbers."""
    density: float = 1.0
    """The share of entries that a sparse matrix stores."""
    is_sparse: bool = False
    is_weighted: bool = False
    has_categories: bool = False
    metric: str = ""
    seconds: float = 30.0
    """What the whole search may take."""
    _other_kinds: Callable[[str, Want], Sequence[str]] | None = None
    metadata: frozenset[str] = frozenset()
    """The names of the kind's metadata that were given."""

    def contenders_of(self, kind: str, giving: Want = "labels") -> Sequence[str]:
        """Those of another kind that give this form of answer, each starting with that kind's name."""
        return self._other_kinds(kind, giving) if self._other_kinds else [kind]


class Finalist(NamedTuple):
    """A pipeline with its answers, as a stage above it would get them, for rows that it did not train on."""

    pipeline: str
    answers: Prediction
    seconds: float
    """What a fit on all rows is expected to take."""
    is_committee: bool


@dataclass(frozen=True)
class Finals:
    """The best pipelines of a search, best first, and the held-out rows that they all answered."""

    finalists: Sequence[Finalist]
    problem: Problem
    """Those rows' targets, weights and costs. Its X holds only their numbers."""
    metric: str
    seconds: float
    """What is left for fitting the winner."""


class OneOffs:
    """The time that this process has spent on work that it will not do again."""

    seconds = 0.0
    under_way = 0


@contextmanager
def one_off() -> Iterator[None]:
    """Marks work, such as compiling, that later fits are spared. `compare` neither times nor stops it."""
    start = time.perf_counter()
    OneOffs.under_way += 1
    try:
        yield
    finally:
        OneOffs.under_way -= 1
        if not OneOffs.under_way:
            OneOffs.seconds += time.perf_counter() - start
