"""The engine's own blocks: ordinary estimators, and constants."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np

from ..plugin import Array, Block, Features, Kind, Prediction, Want


@contextmanager
def blame(place: str) -> Iterator[None]:
    """Name the sub-problem in a learner's error. The type stays, since callers catch by it."""
    try:
        yield
    except Exception as error:
        if len(error.args) == 1 and isinstance(error.args[0], str) and error.args[0] in str(error):
            error.args = (f"{place}: {error.args[0]}",)
        if place not in str(error):
            error.add_note(f"in {place}")
        error.redcomp_place = place  # type: ignore[attr-defined]
        raise


class FittedEstimator(NamedTuple):
    estimator: Any
    n_classes: int
    place: str
    kernel_columns: Array | None
    """For a precomputed matrix: the columns that stand for the rows that it was trained on."""


class EstimatorBlock(Block):
    """Scikit-learn style estimators, asked one by one."""

    def __init__(self, kind: Kind, members: list[FittedEstimator]) -> None:
        self.kind = kind
        self.members = members

    def answer(self, features: Features, which: Array, want: Want) -> Prediction:
        X, columns = features.matrix(), []
        for index in which:
            estimator, n_classes, place, kernel_columns = self.members[index]
            with blame(place):
                columns.append(
                    self.kind.ask_estimator(estimator, take_columns(X, kernel_columns), want, n_classes)
                )
        # Averaging in single precision would round enough to break a bound that is tight.
        dtype = np.float64 if columns[0].dtype.kind == "f" else None
        return Prediction(**{want: np.stack(columns, axis=1, dtype=dtype)})

    def to_estimators(self, unfitted: Any) -> list[Any]:
        return [member.estimator for member in self.members]


class ConstantBlock(Block):
    """Leaves whose answer ignores the features."""

    chunk_cells = 1

    def __init__(self) -> None:
        self.members: list[Prediction] = []

    def answer(self, features: Features, which: Array, want: Want) -> Prediction:
        def stacked(name: str) -> Array:
            row = np.stack([getattr(self.members[index], name) for index in which], axis=1)
            return np.repeat(row, features.n_rows, axis=0)

        return Prediction(**{name: stacked(name) for name in {want, "labels"}})

    def to_estimators(self, unfitted: Any) -> list[Any]:
        from sklearn.dummy import DummyClassifier, DummyRegressor

        def dummy(answer: Array) -> Any:
            if answer.dtype.kind == "f":
                return DummyRegressor().fit([[0]], answer)
            return DummyClassifier().fit([[0]], answer.astype(np.intp))

        return [dummy(member.labels) for member in self.members]


def take_columns(X: Any, columns: Array | None) -> Any:
    if columns is None:
        return X
    return X.iloc[:, columns] if hasattr(X, "iloc") else X[:, columns]
