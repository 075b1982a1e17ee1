"""Fits leaves the ordinary way: one clone of the estimator for each."""

import copy
import threading
from collections.abc import Callable
from contextlib import nullcontext
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from sklearn import config_context

from .._plan.introspection import (
    input_tags,
    parts_of_family,
    shares_a_generator,
    weight_arguments,
)
from .._plan.registry import installed
from ..plugin import Array, Features, Kind, Learner, Partitioned
from ..plugin._features import copied_out
from ..plugin._warnings import Caught, recording
from .blocks import FittedEstimator, error_context
from .seeds import estimator_seed, unseeded

_generator_lock = threading.RLock()


class Job(NamedTuple):
    """One leaf, without the X that it shares with the rest of its batch."""

    rows: Array | None
    columns: tuple[Any, ...]
    y: Any
    weight: Array | None
    n_classes: int
    seed: int
    place: str


class EstimatorFitter:
    """All that a worker needs to fit leaves of one learner."""

    def __init__(self, estimator: Any, kind: Kind, fit: Callable[..., Any] | None = None) -> None:
        self._estimator, self._kind, self._own_fit = estimator, kind, fit
        # By thread: the memo of the learner's own way to fit, and the latest leaf with its X.
        self._memos: dict[int, dict[str, Any]] = {}
        self._latest: dict[int, tuple[Job, Any]] = {}
        is_plain = fit and all(
            isinstance(value, str | float | int | None) for value in vars(estimator).values()
        )
        self._copy: Callable[[Any], Any] = copy.copy if is_plain else copy.deepcopy
        self._weight_keys = weight_arguments(estimator)
        self._seed_keys = unseeded(estimator)
        self._pairwise = input_tags(estimator).pairwise
        self._needs_lock = shares_a_generator(estimator)
        self._adapters = [
            (learner, prefix)
            for entry in installed().with_role("learner")
            if type(learner := entry.item).adapt is not Learner.adapt
            for prefix in parts_of_family(estimator, learner.estimators.values())
        ]

    def fit_all(self, source: Any, jobs: list[Job]) -> list[tuple[FittedEstimator, Caught]]:
        # Weights are addressed to each step by name, whether or not the caller routes metadata.
        with config_context(enable_metadata_routing=False):
            return [self._fit(source, job) for job in jobs]

    def _fit(self, source: Any, job: Job) -> tuple[FittedEstimator, Caught]:
        X = copied_out(Features(source, job.rows, job.columns)).source  # partitions stay where they are
        y = self._kind.estimator_targets(job.y)
        with error_context(job.place), _generator_lock if self._needs_lock else nullcontext():
            try:
                return self._fit_clone(X, y, job, None)
            except ValueError:
                # Some classifiers take only the labels 0 to k-1, with none missing.
                is_numbered = job.n_classes > 2 and isinstance(y, np.ndarray) and y.dtype.kind == "i"
                if not is_numbered or y.ndim != 1 or len(classes := np.unique(y)) > y.max():
                    raise
            return self._fit_clone(X, np.searchsorted(classes, y), job, classes)

    def _fit_clone(self, X: Any, y: Any, job: Job, classes: Array | None) -> tuple[FittedEstimator, Caught]:
        estimator, seed = self._copy(self._estimator), estimator_seed(job.seed)
        if self._own_fit and self._seed_keys == ["random_state"]:
            estimator.random_state = seed  # `set_params` would inspect its signature
        elif self._seed_keys:
            estimator.set_params(**dict.fromkeys(self._seed_keys, seed))
        given, sparse_as = X, None
        for learner, prefix in self._adapters:
            part = estimator.get_params()[prefix[:-2]] if prefix else estimator
            X = learner.adapt(part, X, is_nested=bool(prefix))
        if X is not given and _is_sparse(given):
            sparse_as = "csr_matrix" if _is_sparse(X) else "dense"
        kernel_columns = job.rows if self._pairwise else None
        member = FittedEstimator(estimator, job.n_classes, job.place, kernel_columns, sparse_as, classes)
        weights = {} if job.weight is None else {key: job.weight.copy() for key in self._weight_keys}
        with recording() as caught:
            if self._own_fit is None:
                member.call(lambda rows: estimator.fit(rows, y, **weights), X)
                return member, caught
            thread, own_fit = threading.get_ident(), self._own_fit
            memo, latest = self._memos.setdefault(thread, {}), self._latest.get(thread)

            def fit(rows: Any) -> Any:
                self._latest[thread] = job, rows
                return own_fit(estimator, rows, y, weights.get("sample_weight"), memo)

            fitted = fit(latest[1]) if latest and _have_same_rows(latest[0], job) else member.call(fit, X)
        return member._replace(estimator=fitted), caught


def _is_sparse(X: Any) -> bool:
    return X.is_sparse if isinstance(X, Partitioned) else bool(sparse.issparse(X))


def _have_same_rows(one: Job, other: Job) -> bool:
    return not (one.columns or other.columns) and np.array_equal(one.rows, other.rows)  # type: ignore[arg-type]
