"""The engine's own blocks: ordinary estimators, views of a prepared table, and constants."""

from __future__ import annotations

import copy
import functools
import math
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from ..plugin import Array, Block, Features, Kind, Lesson, Prediction, Want
from ..plugin._features import NOT_WRITTEN_TO, Views, seen_by

MOST_DENSE_CELLS = 2**25


@contextmanager
def error_context(place: str, *, unless_named: bool = False) -> Iterator[None]:
    """Name the sub-problem in a learner's error. The type stays, since callers catch by it."""
    try:
        yield
    except Exception as error:
        if unless_named and hasattr(error, "redcomp_place"):
            raise
        if len(error.args) == 1 and isinstance(error.args[0], str) and error.args[0] in str(error):
            error.args = (f"{place}: {error.args[0]}",)
        if place not in str(error):
            error.add_note(f"in {place}")
        error.redcomp_place = place  # type: ignore[attr-defined]
        raise


class FittedEstimator(NamedTuple):
    """The fields are keys in model files, and older files lack the last two."""

    estimator: Any
    n_classes: int
    place: str
    kernel_columns: Array | None
    """For a precomputed matrix: the columns that stand for the rows that it was trained on."""
    sparse_as: str | None = None
    """What sparse rows must become for it: "dense" or "csr_matrix"."""
    classes: Array | None = None
    """The classes that its labels 0, 1, ... stand for, if it had to be given those."""

    @property
    def model(self) -> Any:
        return self.estimator if self.classes is None else Relabelled(self.estimator, self.classes)

    def call(self, method: Callable[[Any], Any], X: Any) -> Any:
        """`method(X)`, with X in the estimator's form. Leaves share X, so one that writes gets a copy."""
        if self.kernel_columns is not None:
            X = X.iloc[:, self.kernel_columns] if hasattr(X, "iloc") else X[:, self.kernel_columns]
        if self.sparse_as and sparse.issparse(X):
            X = X.toarray() if self.sparse_as == "dense" else sparse.csr_matrix(X)
        try:
            return method(_read_only(X))
        except ValueError as error:
            if not re.search("read-?only|write?able", str(error)):
                raise
        return method(copy.deepcopy(X))


class Relabelled(NamedTuple):
    estimator: Any
    classes_: Array

    def predict(self, X: Any) -> Array:
        return self.classes_.take(np.ravel(self.estimator.predict(X)).astype(np.intp))

    def __getattr__(self, name: str) -> Any:
        return getattr(self.estimator, name)


def _read_only(X: Any) -> Any:
    if isinstance(X, np.ndarray):
        X = X.view()
        X.flags.writeable = False
    elif sparse.issparse(X) and X.format == "csr":
        X = copy.copy(X)
        X.data, X.indices, X.indptr = map(_read_only, (X.data, X.indices, X.indptr))
    elif sparse.issparse(X) or (hasattr(X, "iloc") and NOT_WRITTEN_TO not in X.attrs):
        X = X.copy()  # scikit-learn unlocks a frame's read-only arrays
    return X


class EstimatorBlock(Block):
    """Scikit-learn style estimators, asked one by one."""

    def __init__(self, kind: Kind, members: list[FittedEstimator]) -> None:
        self.kind = kind
        self.members = members

    def answer(self, features: Features, which: Array, want: Want) -> Prediction:
        X, columns = features.matrix(), []
        is_large = sparse.issparse(X) and X.shape[0] > 1 and math.prod(X.shape) > MOST_DENSE_CELLS
        if is_large and any(self.members[index].sparse_as == "dense" for index in which):
            halves = [
                self.answer(Features(X, rows), which, want) for rows in np.array_split(range(X.shape[0]), 2)
            ]
            return Prediction(**{want: np.concatenate([getattr(half, want) for half in halves])})
        for index in which:
            member = self.members[index]
            with error_context(member.place):
                columns.append(member.call(functools.partial(self._ask, member, want), X))
        # Averaging in single precision would round enough to break a bound that is tight.
        dtype = np.float64 if columns[0].dtype.kind == "f" else None
        return Prediction(**{want: np.stack(columns, axis=1, dtype=dtype)})

    def _ask(self, member: FittedEstimator, want: Want, X: Any) -> Array:
        return self.kind.ask_estimator(member.model, X, want, member.n_classes)

    def partial_fit(self, X: Any, lessons: Sequence[Lesson], n_threads: int) -> None:
        from sklearn import config_context
        from sklearn.base import is_classifier

        first = self.members[lessons[0].place].estimator
        for place, rows, y, weight, columns in lessons:
            member = self.members[place]
            given = {} if weight is None else {"sample_weight": weight.copy()}
            given |= {"classes": np.arange(member.n_classes)} if is_classifier(first) else {}
            learn = functools.partial(member.estimator.partial_fit, y=self.kind.estimator_targets(y), **given)
            with error_context(member.place), config_context(enable_metadata_routing=False):
                member.call(learn, Features(X, rows, columns).matrix())

    def to_estimators(self, unfitted: Any) -> list[Any]:
        return [member.model for member in self.members]


class ViewBlock(Block):
    """Leaves that were fitted on their learner's own view of a prepared table, and so are asked in it."""

    def __init__(self, inner: Block, takes: frozenset[str]) -> None:
        self.inner, self.takes = inner, takes
        vars(self)["chunk_cells"] = inner.chunk_cells

    def answer(self, features: Features, which: Array, want: Want) -> Prediction:
        return self.inner.answer(self._seen(features), which, want)

    def answer_traced(self, features: Features, which: Array, want: Want) -> Prediction:
        return self.inner.answer_traced(self._seen(features), which, want)

    def answer_each(self, features: Features, which: Array, want: Want) -> Array:
        return self.inner.answer_each(self._seen(features), which, want)

    def partial_fit(self, X: Any, lessons: Sequence[Lesson], n_threads: int) -> None:
        self.inner.partial_fit(self._seen(Features(X)).source, lessons, n_threads)

    def keep_rounds(self, n: int) -> Block | None:
        inner = self.inner.keep_rounds(n)
        return None if inner is None else ViewBlock(inner, self.takes)

    def to_estimators(self, unfitted: Any) -> list[Any]:
        return self.inner.to_estimators(unfitted)

    def _seen(self, features: Features) -> Features:
        if not isinstance(features.source, Views) and self.takes != {"dense"}:
            raise ValueError(
                "a stage asked about rows of its own making, but the learner was fitted on the table's own "
                "categories and scales; choose a learner that takes only numbers, such as forest"
            )
        return seen_by(features, self.takes)


def without_view(block: Block) -> Block:
    return block.inner if isinstance(block, ViewBlock) else block


class ConstantBlock(Block):
    """Leaves whose answer ignores the features."""

    chunk_cells = 1

    def __init__(self) -> None:
        self.members: list[Prediction] = []

    def answer(self, features: Features, which: Array, want: Want) -> Prediction:
        def stacked(name: str) -> Array:
            row = np.stack([getattr(self.members[index], name) for index in which], axis=1)
            return features.source.filled(row[0]) if features.is_traced else row.repeat(features.n_rows, 0)

        return Prediction(**{name: stacked(name) for name in {want, "labels"}})

    def to_estimators(self, unfitted: Any) -> list[Any]:
        from sklearn.dummy import DummyClassifier, DummyRegressor

        def dummy(answer: Array) -> Any:
            if answer.dtype.kind == "f":
                return DummyRegressor().fit([[0]], answer)
            return DummyClassifier().fit([[0]], answer.astype(np.intp))

        return [dummy(member.labels) for member in self.members]
