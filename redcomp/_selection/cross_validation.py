"""Folds, one pipeline's trial on one of them, and the summary over all."""

import time
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import clone
from sklearn.model_selection import KFold, check_cv

from .._model.inputs import Rows
from .._model.reduction import Reduction
from .._tables.columns import Columns
from ..plugin import Array, Kind
from ..plugin._codec import GivenMetadata
from ..plugin._features import count_rows

Measure = Callable[[Reduction, Rows], dict[str, float]]


class Trial(NamedTuple):
    """Times are in seconds. `predict_time` includes working out the metrics."""

    metrics: dict[str, float]
    fit_time: float
    predict_time: float
    n_models: int


def split(kind: Kind, rows: Rows, cv: Any, seed: int) -> list[tuple[Array, Array]]:
    """Training and test rows. `cv` is a scikit-learn splitter, or a number of folds that suit the kind."""
    if not isinstance(cv, int | np.integer):
        X = np.arange(len(rows.X)) if isinstance(rows.X, Columns) else rows.X
        return list(check_cv(cv).split(X, rows.y, rows.metadata.get(kind.group_metadata)))
    if rows.y is None:
        return list(KFold(cv, shuffle=True, random_state=seed).split(np.arange(count_rows(rows.X))))
    folds = kind.folds(rows.y, GivenMetadata(kind, rows.metadata), int(cv), seed)
    usable = kind.training_rows(rows.y)
    return [(train if usable is None else np.asarray(train)[usable[train]], test) for train, test in folds]


def all_metrics(model: Reduction, test: Rows) -> dict[str, float]:
    return model.stack_.metrics(test, n_jobs=model.n_jobs)


def run_trial(
    model: Reduction, train: Rows, test: Rows, declared: Mapping[str, Any], measure: Measure = all_metrics
) -> Trial:
    """Fit a copy of the model. `declared` holds parameters of its kind, which all folds share."""
    start = time.perf_counter()
    model = clone(model).fit(train.X, train.y, train.weight, **train.metadata, **declared)
    fitted_at = time.perf_counter()
    metrics = measure(model, test)
    return Trial(metrics, fitted_at - start, time.perf_counter() - fitted_at, model.stack_.root.n_leaves)


def summarise(kind: Kind, trials: Sequence[Trial]) -> tuple[dict[str, float], dict[str, float]]:
    """Each metric's mean and standard deviation, over the trials in which it is defined."""
    means, deviations = {}, {}
    for name in dict.fromkeys(name for trial in trials for name in trial.metrics):
        values = np.array([trial.metrics.get(name, np.nan) for trial in trials])
        values = values[~np.isnan(values)]
        pooled = np.sqrt(values @ values) if name in kind.standard_errors else values.sum()
        means[name] = float(pooled / len(values)) if len(values) else np.nan
        if len(values) > 1 and name not in kind.standard_errors:
            deviations[name] = float(values.std(ddof=1))
    return means, deviations
