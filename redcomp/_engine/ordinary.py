"""Fits leaves the ordinary way: one clone of the estimator for each, through joblib."""

from __future__ import annotations

import copy
import math
import warnings
from collections.abc import Iterable
from typing import Any, NamedTuple

import joblib
import numpy as np
from scipy import sparse
from sklearn import config_context
from sklearn.utils.parallel import Parallel, delayed

from .._introspection import input_tags, parameters_named, weight_arguments
from .._language.steps import LearnerStep
from ..plugin import Array, Features, Kind
from .blocks import EstimatorBlock, FittedEstimator, blame, take_columns
from .progress import ProgressBar
from .warning_log import Warned, WarningLog

_TASKS_PER_WORKER = 8  # enough to even out leaves of unequal size


class Job(NamedTuple):
    """One leaf, without the X that it shares with the rest of its batch."""

    rows: Array | None
    columns: tuple[Any, ...]
    y: Any
    weight: Array | None
    n_classes: int
    seed: int
    place: str

    @property
    def n_bytes(self) -> int:
        parts = (part for part in (self.rows, self.y, self.weight, *self.columns) if part is not None)
        return sum(2 * part.data.nbytes if sparse.issparse(part) else part.nbytes for part in parts)


class Workers:
    """The joblib workers of one fit. They stay up between batches."""

    def __init__(self, n_jobs: int | None, progress: ProgressBar, log: WarningLog) -> None:
        self._n_jobs = n_jobs
        self._count = joblib.effective_n_jobs(n_jobs)
        self._progress, self._log = progress, log
        self._parallel: Any = None

    def __enter__(self) -> None:
        pass

    def __exit__(self, *details: Any) -> None:
        if self._parallel is not None:
            self._parallel.__exit__(*details)

    def fit(self, step: LearnerStep, source: Any, jobs: list[Job]) -> EstimatorBlock:
        recipe = Recipe(step.estimator, step.kind)
        results: Iterable[list[tuple[FittedEstimator, list[Warned]]]]
        if self._count == 1 or len(jobs) == 1:
            results = (recipe.fit_all(source, [job]) for job in jobs)
        else:
            size = math.ceil(len(jobs) / (self._count * _TASKS_PER_WORKER))
            tasks = (jobs[start : start + size] for start in range(0, len(jobs), size))
            results = self._pool()(delayed(recipe.fit_all)(source, task) for task in tasks)
        members = []
        for result in results:
            self._progress.advance(len(result))
            for member, warned in result:
                members.append(member)
                self._log.record(member.place, warned)
        return EstimatorBlock(step.kind, members)

    def _pool(self) -> Any:
        if self._parallel is None:
            # Not every backend can stream results, and only the progress bar needs that.
            return_as = "generator" if self._progress.enabled else "list"
            self._parallel = Parallel(self._n_jobs, return_as=return_as).__enter__()
        return self._parallel


class Recipe:
    """All that a worker needs to fit leaves of one learner."""

    def __init__(self, estimator: Any, kind: Kind) -> None:
        self._estimator, self._kind = estimator, kind
        self._weight_keys = weight_arguments(estimator)
        self._seed_keys = [
            key for key, seed in parameters_named(estimator, "random_state").items() if seed is None
        ]
        self._pairwise = input_tags(estimator).pairwise

    def fit_all(self, source: Any, jobs: list[Job]) -> list[tuple[FittedEstimator, list[Warned]]]:
        # Weights are addressed to each step by name, whether or not the caller routes metadata.
        with config_context(enable_metadata_routing=False):
            return [self._fit(source, job) for job in jobs]

    def _fit(self, source: Any, job: Job) -> tuple[FittedEstimator, list[Warned]]:
        estimator = copy.deepcopy(self._estimator)
        if self._seed_keys:
            estimator.set_params(**dict.fromkeys(self._seed_keys, job.seed % np.iinfo(np.int32).max))
        kernel_columns = job.rows if self._pairwise else None
        weights = {} if job.weight is None else {key: job.weight.copy() for key in self._weight_keys}
        X = take_columns(Features(source, job.rows, job.columns).matrix(), kernel_columns)
        with blame(job.place), warnings.catch_warnings(record=True, action="always") as caught:
            estimator.fit(X, self._kind.estimator_targets(job.y), **weights)
        warned = [Warned(warning.category, str(warning.message)) for warning in caught or ()]
        return FittedEstimator(estimator, job.n_classes, job.place, kernel_columns), warned
