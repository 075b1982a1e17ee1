"""Fits leaves the ordinary way: one clone of the estimator for each."""

from __future__ import annotations

import copy
from typing import Any, NamedTuple

import numpy as np
from sklearn import config_context

from .._plan.introspection import input_tags, parameters_named, weight_arguments
from ..plugin import Array, Features, Kind
from ..plugin._warnings import Caught, recording
from .blocks import FittedEstimator, blame, take_columns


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

    def __init__(self, estimator: Any, kind: Kind) -> None:
        self._estimator, self._kind = estimator, kind
        self._weight_keys = weight_arguments(estimator)
        self._seed_keys = [
            key for key, seed in parameters_named(estimator, "random_state").items() if seed is None
        ]
        self._pairwise = input_tags(estimator).pairwise

    def fit_all(self, source: Any, jobs: list[Job]) -> list[tuple[FittedEstimator, Caught]]:
        # Weights are addressed to each step by name, whether or not the caller routes metadata.
        with config_context(enable_metadata_routing=False):
            return [self._fit(source, job) for job in jobs]

    def _fit(self, source: Any, job: Job) -> tuple[FittedEstimator, Caught]:
        estimator = copy.deepcopy(self._estimator)
        if self._seed_keys:
            estimator.set_params(**dict.fromkeys(self._seed_keys, job.seed % np.iinfo(np.int32).max))
        kernel_columns = job.rows if self._pairwise else None
        weights = {} if job.weight is None else {key: job.weight.copy() for key in self._weight_keys}
        X = take_columns(Features(source, job.rows, job.columns).matrix(), kernel_columns)
        y = self._kind.estimator_targets(job.y)
        with blame(job.place), recording() as caught:
            estimator.fit(X, y, **weights)
        return FittedEstimator(estimator, job.n_classes, job.place, kernel_columns), caught
