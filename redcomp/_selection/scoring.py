"""A trial as `compare` needs it: one score, with its warnings kept, in a process that can be stopped."""

import functools
import time
from typing import Any, NamedTuple

import numpy as np
from sklearn.metrics import get_scorer, get_scorer_names
from sklearn.utils.parallel import delayed

from .._engine.workers import processes
from .._language.errors import did_you_mean
from .._model.inputs import Rows
from .._model.reduction import Reduction
from ..plugin._warnings import recording
from .cross_validation import Trial, run_trial


class Scored(NamedTuple):
    trial: Trial
    metric: str
    warnings: tuple[str, ...]


def score_trial(scoring: Any, *arguments: Any) -> Scored:
    """`arguments` are those of `run_trial`."""
    with recording() as caught:
        trial = run_trial(*arguments, measure=functools.partial(_measure, scoring))  # type: ignore[misc]
    [(metric, value)] = trial.metrics.items()
    if not np.isfinite(value):
        raise ValueError(f"its {metric} is {value}")
    return Scored(trial, metric, tuple(message.strip().partition("\n")[0] for _, message in caught))


def score_in_child(seconds: float, *arguments: Any) -> Scored:
    """Only a process can be stopped in the middle of a learner's fit. Raises multiprocessing's timeout."""
    scored: Scored = _children(seconds)([delayed(score_trial)(*arguments)])[0]
    return scored


def start_child() -> float:
    """Wait until a child process is ready, and say how many seconds that took."""
    start = time.monotonic()
    _children(None)([delayed(time.monotonic)()])
    return time.monotonic() - start


def _children(timeout: float | None) -> Any:
    # With one job, joblib would stay in this process.
    return processes(2, backend="loky", timeout=timeout)


def _measure(scoring: Any, model: Reduction, test: Rows) -> dict[str, float]:
    """By the kind's metric of that name or, failing that, by scikit-learn's scorer."""
    if not callable(scoring):
        for wants in ((), ("scores", "probabilities")):
            metrics = model.stack_.metrics(test, wants, model.n_jobs)
            if scoring is None or scoring in metrics:
                name = scoring or next(iter(metrics))
                return {name: metrics[name]}
        if scoring not in get_scorer_names():
            known = [*metrics, *get_scorer_names()]
            advice = did_you_mean(str(scoring), known, f"it has {', '.join(metrics)}")
            raise ValueError(f"it gives no metric {scoring!r}; {advice}")
    weights = {} if test.weight is None else {"sample_weight": test.weight}
    score = float(get_scorer(scoring)(model, test.X, test.y, **weights))
    return {scoring if isinstance(scoring, str) else "score": score}
