"""Tries a pipeline on held-out rows of a file."""

from __future__ import annotations

import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.model_selection import KFold

from ._estimator import Reduction
from ._files import Dataset
from ._prepared import PreparedModel
from .plugin import Kind


@dataclass(frozen=True)
class Trial:
    """The outcome of one split."""

    metrics: dict[str, float]
    fit_seconds: float
    score_seconds: float


def run_trial(model: Reduction, train: Dataset, test: Dataset, declared: Mapping[str, Any]) -> Trial:
    start = time.perf_counter()
    fitted = PreparedModel.fit(model, train, declared)
    fitted_at = time.perf_counter()
    metrics = fitted.metrics(test)
    return Trial(metrics, fitted_at - start, time.perf_counter() - fitted_at)


def split_into_folds(data: Dataset, kind: Kind, n_folds: int, seed: int) -> Iterator[tuple[Dataset, Dataset]]:
    plain = KFold(n_folds, shuffle=True, random_state=seed).split(np.arange(len(data)))
    for train, test in plain if data.y is None else kind.folds(data.y, data.metadata, n_folds, seed):
        yield data.take(train), data.take(test)


def summarise(trials: Sequence[Trial]) -> tuple[dict[str, float], dict[str, float]]:
    """Each metric's mean and standard deviation, over the trials in which it is defined."""
    names = dict.fromkeys(name for trial in trials for name in trial.metrics)
    means, deviations = {}, {}
    for name in names:
        values = np.array([trial.metrics.get(name, np.nan) for trial in trials])
        values = values[~np.isnan(values)]
        pooled = np.sqrt(values @ values) if name == "standard_error" else values.sum()
        means[name] = float(pooled / len(values)) if len(values) else np.nan
        if len(values) > 1 and name != "standard_error":
            deviations[name] = float(values.std(ddof=1))
    return means, deviations
