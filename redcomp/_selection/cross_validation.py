"""Folds, one pipeline's trial on one of them, and the summary over all."""

import math
import time
import warnings
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import clone
from sklearn.model_selection import KFold, check_cv

from .._model.inputs import Rows
from .._model.reduction import Reduction
from .._model.tested import Tested
from .._tables.columns import Typed
from ..plugin import Kind, Partitioned
from ..plugin._codec import GivenMetadata
from ..plugin._features import count_rows
from ..plugin.kit.groups import number_groups
from .folds import Splits, forward_folds, grouped_folds, joined_groups
from .targets import target_matrix


class Trial(NamedTuple):
    """Times are in seconds. `predict_time` includes working out the metrics."""

    model: Reduction
    test: Rows
    tested: Tested
    metrics: dict[str, float]
    fit_time: float
    predict_time: float


def split(kind: Kind, rows: Rows, cv: Any, seed: int) -> Splits:
    """Training and test rows. `cv` is a scikit-learn splitter, or a number of folds that suit the kind.

    With `rows.groups`, no group is on both sides of a fold. With `rows.times`, the folds go forwards, the
    latest first, and the earliest rows are in no fold's test.
    """
    if not isinstance(cv, int | np.integer):
        if rows.times is not None:
            raise ValueError("times and a splitter are two ways to make folds; give cv as a number of folds")
        X = np.arange(len(rows.X)) if isinstance(rows.X, Typed | Partitioned) else rows.X
        groups = rows.metadata.get(kind.group_metadata) if rows.groups is None else rows.groups
        return list(check_cv(cv).split(X, rows.y, groups))
    folds = _folds(kind, rows, int(cv), seed)
    usable = None if rows.y is None else kind.training_rows(rows.y)
    return [(train if usable is None else np.asarray(train)[usable[train]], test) for train, test in folds]


def _folds(kind: Kind, rows: Rows, n_folds: int, seed: int) -> Splits:
    if rows.groups is None and rows.times is None:
        if rows.y is None:
            return list(KFold(n_folds, shuffle=True, random_state=seed).split(np.arange(count_rows(rows.X))))
        return list(kind.folds(rows.y, GivenMetadata(kind, rows.metadata), n_folds, seed))
    if n_folds < 2:
        raise ValueError(f"cross-validation needs at least 2 folds, but cv is {n_folds}")
    given = [each for each in (rows.groups, rows.metadata.get(kind.group_metadata)) if each is not None]
    if not given:
        return forward_folds(rows.times, None, n_folds)
    groups = joined_groups(*given) if len(given) > 1 else number_groups(given[0])
    if rows.times is not None:
        return forward_folds(rows.times, groups, n_folds)
    return grouped_folds(groups, target_matrix(kind, rows), n_folds, seed)


def score(model: Reduction, test: Rows, fit_time: float = 0) -> Trial:
    """Labels are scored on all rows; scores and probabilities on as many as this process has room for."""
    if test.weight is not None and not test.weight.any():
        raise ValueError("every row to be scored has a weight of 0, which leaves nothing to score")
    start, stack = time.perf_counter(), model.stack_
    sample = stack.answerable(test)
    tested = stack.tested(test, ("scores", "probabilities") if sample is test else (), model.n_jobs)
    exact = tested.metrics()
    rough = {} if sample is test else stack.metrics(sample)
    if names := [name for name in rough if name not in exact]:
        warnings.warn(f"to save memory, only a sample of the test rows gave {', '.join(names)}", stacklevel=2)
    return Trial(model, test, tested, rough | exact, fit_time, time.perf_counter() - start)


def run_trial(model: Reduction, train: Rows, test: Rows, declared: Mapping[str, Any]) -> Trial:
    """Fit a copy of the model. `declared` holds parameters of its kind, which all folds share."""
    start = time.perf_counter()
    model = clone(model).fit(train.X, train.y, train.weight, **train.metadata, **declared)
    return score(model, test, time.perf_counter() - start)


def run_folds(model: Reduction, kind: Kind, rows: Rows, splits: Splits) -> Iterator[Trial]:
    declared = kind.declare(rows.y)
    for train, test in splits:
        trial = run_trial(model, rows.take(train), rows.take(test), declared)
        placed = trial.tested.rows._replace(X=np.asarray(test))
        yield trial._replace(tested=trial.tested._replace(rows=placed))


def summarise(kind: Kind, folds: Sequence[Mapping[str, float]]) -> tuple[dict[str, float], dict[str, float]]:
    """Each metric's mean and standard deviation, over the folds in which it is defined."""
    means, deviations = dict[str, float](), dict[str, float]()
    for name in dict.fromkeys(name for fold in folds for name in fold):
        values = np.array([fold.get(name, np.nan) for fold in folds])
        values = values[~np.isnan(values)]
        if not len(values):
            means[name] = np.nan
        elif name in kind.standard_errors:
            means[name] = float(np.linalg.norm(values) / len(values))
        elif middle := kind.interval_ends.get(name):
            reaches = np.array([fold[name] - fold[middle] for fold in folds if name in fold])
            means[name] = means[middle] + math.copysign(np.linalg.norm(reaches) / len(reaches), reaches.sum())
        else:
            means[name] = float(values.sum() / len(values))
            deviations |= {name: float(values.std(ddof=1))} if len(values) > 1 else {}
    return means, deviations
