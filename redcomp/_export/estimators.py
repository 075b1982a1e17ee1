"""Leaves that are ordinary estimators. Their kind asks a stand-in as it would ask the estimator."""

import functools
import sys
import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.base import is_classifier
from sklearn.pipeline import Pipeline

from .._engine.blocks import EstimatorBlock, ViewBlock
from .._plan.registry import installed
from ..plugin import Array, Block, Features, Learner, Prediction, Traced, Want
from ..plugin._learner import is_linear
from ..plugin._traced import Constant
from .converting import converted, why_not_converted
from .transformers import as_matrix, flat_steps, transformed

_METHODS = ("predict", "predict_proba", "decision_function", "score_samples")
_WITH_LINKS = ("GammaRegressor", "PoissonRegressor", "TweedieRegressor")


def for_graph(block: Block) -> Block:
    if isinstance(block, ViewBlock):
        return ViewBlock(for_graph(block.inner), block.takes)
    return _TracedEstimators(block.kind, block.members) if isinstance(block, EstimatorBlock) else block


def why_not_traced(estimator: Any) -> str | None:
    """What is known to stand in the way, before a fit."""
    if isinstance(estimator, Pipeline):
        front = (why_not_converted(step) for _, step in flat_steps("", estimator[:-1]))
        return next(filter(None, front), None) or why_not_traced(estimator[-1])
    return why_not_converted(estimator) if needs_converter(estimator) else None


def needs_converter(estimator: Any) -> bool:
    return not (_is_affine(estimator) or any(_readers(estimator)))


class _TracedEstimators(EstimatorBlock):
    def answer_traced(self, features: Features, which: Array, want: Want) -> Prediction:
        X, columns = features.matrix(), []
        for member in (self.members[index] for index in which):
            classes = None if member.classes is None else member.classes.view(Constant)
            stand_in = member._replace(estimator=_StandIn(member.estimator), classes=classes)
            own = X if member.kernel_columns is None else X[:, member.kernel_columns]
            columns.append(self._ask(stand_in, want, own))
        return Prediction(**{want: np.stack(columns, axis=1)})


class _StandIn:
    """It has just the methods and attributes that the estimator has."""

    def __init__(self, estimator: Any) -> None:
        self._estimator = estimator

    def __getattr__(self, name: str) -> Any:
        found = getattr(self._estimator, name)
        return functools.partial(_answer, self._estimator, name) if name in _METHODS else found


def _answer(estimator: Any, method: str, X: Traced) -> Any:
    if (key := (id(estimator), method)) not in X.memo:
        X.memo[key] = next(found for found in _ways(estimator, method, X) if found is not None)
    return X.memo[key]


def _ways(estimator: Any, method: str, X: Traced) -> Iterator[Any]:
    """The exact ones first."""
    if isinstance(estimator, Pipeline):
        if id(estimator) not in X.memo:
            X.memo[id(estimator)] = as_matrix(transformed(flat_steps("", estimator[:-1]), X), "its last step")
        yield _answer(estimator[-1], method, X.memo[id(estimator)])
    yield from (learner.trace_estimator(estimator, method, X) for learner in _readers(estimator))
    with warnings.catch_warnings(action="ignore"):  # the row has no names
        like = getattr(estimator, method)(np.ones((2, X.shape[1])))
    if _is_affine(estimator) and method in ("predict", "decision_function"):
        yield _affine(estimator, method, X, np.shape(like)[1:])
    yield converted(estimator, method, X, like)


def _readers(estimator: Any) -> Iterator[Learner]:
    """A subclass may answer otherwise, so it is not among a learner's classes."""
    for learner in (entry.item for entry in installed().with_role("learner")):
        places = (path.rpartition(".") for path in (*learner.estimators.values(), *learner.also_traces))
        classes = [getattr(sys.modules.get(module), name, None) for module, _, name in places]
        if type(estimator) in classes and type(learner).trace_estimator is not Learner.trace_estimator:
            yield learner


def _is_affine(estimator: Any) -> bool:
    """libsvm's linear machines vote in pairs, and a detector's label is no sum."""
    is_other = hasattr(estimator, "kernel") or hasattr(estimator, "score_samples")
    return is_linear(estimator) and not is_other and type(estimator).__name__ not in _WITH_LINKS


def _affine(estimator: Any, method: str, X: Traced, shape: tuple[int, ...]) -> Any:
    weights = estimator.coef_.toarray() if sparse.issparse(estimator.coef_) else estimator.coef_
    sums: Any = X @ np.atleast_2d(weights).T + np.ravel(getattr(estimator, "intercept_", 0))
    if method != "predict" or not is_classifier(estimator):
        return sums.reshape(len(X), *shape)
    if shape:  # a column for each label
        return (sums > 0).astype(int)
    places = sums.argmax(axis=1) if sums.shape[1] > 1 else (sums[:, 0] > 0).astype(int)
    return places.look_up(estimator.classes_)
