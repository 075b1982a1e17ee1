"""One pipeline on one fold."""

from __future__ import annotations

import time
import warnings
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from joblib import Parallel, delayed
from sklearn.base import clone
from sklearn.metrics import get_scorer, get_scorer_names

from .._engine import Fitted, LeafFitter
from .._engine.fitted import Node
from .._estimator import Reduction
from .._language.errors import did_you_mean
from .._language.steps import Step
from .._registry import installed
from ..plugin import Problem

_ALL_ANSWERS = ("labels", "scores", "probabilities")


class Rows(NamedTuple):
    """One side of a fold."""

    X: Any
    y: Any
    weight: Any
    metadata: Mapping[str, Any]


class Trial(NamedTuple):
    """`score` is higher for better: a loss is negated. `predict_time` includes working out the score."""

    score: float
    metric: str
    is_loss: bool
    fit_time: float
    predict_time: float
    n_models: int
    warnings: tuple[str, ...]


class Constant(Reduction):
    """The baseline: the kind's best answer that ignores the features."""

    def _fit_stack(self, top: Step, problem: Problem, leaves: LeafFitter, seed: int) -> Fitted:
        top.kind.adopt(problem)
        return leaves.add_constant(top, problem)


def run_trial(model: Reduction, train: Rows, test: Rows, declared: Mapping[str, Any], scoring: Any) -> Trial:
    with warnings.catch_warnings(record=True, action="always") as caught:
        start = time.perf_counter()
        model = clone(model).fit(train.X, train.y, train.weight, **train.metadata, **declared)
        fitted_at = time.perf_counter()
        metric, value = _measure(model, test, scoring)
        elapsed = time.perf_counter() - fitted_at
    if not np.isfinite(value):
        raise ValueError(f"its {metric} is {value}")
    is_loss = metric in model.plan_._kind.losses
    warned = tuple(str(warning.message).strip().partition("\n")[0] for warning in caught or ())
    n_models = 0 if isinstance(model, Constant) else _count_leaves(model._root_)
    return Trial(-value if is_loss else value, metric, is_loss, fitted_at - start, elapsed, n_models, warned)


def run_in_child(seconds: float, *arguments: Any) -> Trial:
    """Only a process can be stopped in the middle of a learner's fit. Raises multiprocessing's timeout."""
    trial: Trial = _children(seconds)([delayed(run_trial)(*arguments)])[0]
    return trial


def start_child() -> float:
    """Wait until a child process is ready, and say how many seconds that took."""
    start = time.monotonic()
    _children(None)([delayed(int)()])
    return time.monotonic() - start


def _children(timeout: float | None) -> Any:
    # With one job, joblib would stay in this process.
    return Parallel(2, backend="loky", timeout=timeout, initializer=_load_plugins)


def _load_plugins() -> None:
    installed()


def _measure(model: Reduction, test: Rows, scoring: Any) -> tuple[str, float]:
    """By the kind's metric of that name or, failing that, by scikit-learn's scorer."""
    if not callable(scoring):
        for wants in (tuple({"labels", model.plan_._kind.decoded_from("labels")}), _ALL_ANSWERS):
            metrics = model._metrics(test.X, test.y, test.weight, test.metadata, wants)  # type: ignore[arg-type]
            if scoring is None or scoring in metrics:
                name = scoring or next(iter(metrics))
                return name, metrics[name]
        if scoring not in get_scorer_names():
            mend = did_you_mean(str(scoring), [*metrics, *get_scorer_names()], f"it has {', '.join(metrics)}")
            raise ValueError(f"it gives no metric {scoring!r}; {mend}")
    weights = {} if test.weight is None else {"sample_weight": test.weight}
    value = float(get_scorer(scoring)(model, test.X, test.y, **weights))
    return scoring if isinstance(scoring, str) else "score", value


def _count_leaves(model: Fitted) -> int:
    return sum(map(_count_leaves, model.children)) if isinstance(model, Node) else 1
