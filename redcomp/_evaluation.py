"""Fits a pipeline on a data set from a file, and scores it on other rows."""

from __future__ import annotations

import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.model_selection import KFold

from ._audit import Audit, audit
from ._estimator import Reduction
from ._files import Dataset, Preparation
from .plugin import Kind


@dataclass(frozen=True)
class PreparedModel:
    """A fitted model with the column preparation that it was trained behind."""

    preparation: Preparation
    model: Reduction

    @classmethod
    def fit(cls, model: Reduction, train: Dataset, declared: Mapping[str, Any]) -> PreparedModel:
        """Fit a copy of `model`. `declared` comes from `Kind.declare`."""
        preparation = Preparation.fit(train.columns)
        X = preparation.transform(train.columns)
        return cls(preparation, clone(model).fit(X, train.y, train.weight, **train.metadata, **declared))

    def metrics(self, test: Dataset) -> dict[str, float]:
        X = self.preparation.transform(test.columns)
        return self.model._metrics(
            X, test.y, test.weight, test.metadata, ("labels", "scores", "probabilities")
        )

    def audit(self, test: Dataset) -> Audit:
        X = self.preparation.transform(test.columns)
        return audit(self.model, X, test.y, test.weight, **test.metadata)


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
    values: dict[str, list[float]] = {}
    for trial in trials:
        for name, value in trial.metrics.items():
            values.setdefault(name, []).append(value)
    means = {name: float(np.mean(each)) for name, each in values.items()}
    return means, {name: float(np.std(each, ddof=1)) for name, each in values.items() if len(each) > 1}
