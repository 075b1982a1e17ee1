"""Choosing where to cut label scores, on rows that the scoring model has not seen."""

from collections.abc import Callable
from functools import partial
from typing import Literal

import numpy as np

from redcomp.plugin import Array, Problem, Rounds, Want

from ..ensembles._held_out import Derive, held_out_by_strata
from ._sets import f1, rarest_labels

Metric = Literal["micro_f1", "macro_f1", "example_f1", "hamming_loss", "subset_accuracy"]

_MOST_SWEEPS = 20


def tune_thresholds(
    problem: Problem,
    n_folds: int,
    metric: Metric,
    derive: Derive = Problem.derive,
    want: Want = "scores",
    *,
    per_label: bool = False,
) -> Rounds:
    """The best thresholds for out-of-fold scores. `derive` is as for `held_out`."""
    scores = np.zeros(problem.y.shape)
    if problem.n_rows > 1:
        scores = yield from held_out_by_strata(problem, rarest_labels(problem.y), n_folds, want, derive)
    return best_thresholds(scores, problem.y.toarray(), problem.importance, metric, per_label=per_label)


def best_thresholds(scores: Array, truth: Array, weight: Array, metric: Metric, *, per_label: bool) -> Array:
    """The threshold, or one for each label, above which scores do best by the metric.

    Lowering a threshold admits cells one by one, so all it takes is what each cell gains on admission.
    """
    weight = weight[:, None]

    def cut(gains: Array) -> Array:
        if per_label:
            return np.array([_best_threshold(*column) for column in zip(scores.T, gains.T, strict=True)])
        return np.array([_best_threshold(scores.ravel(), gains.ravel())])

    if metric == "hamming_loss":
        return cut(weight * np.where(truth, 1, -1))
    if metric == "macro_f1":
        return cut(_gains_along_rows(scores.T, truth.T, weight.T, partial(f1, when_empty=0)).T)
    if metric == "micro_f1":
        # Dinkelbach's method: a ratio exceeds r just where its numerator exceeds r times its denominator.
        reached = 0.0
        while True:
            thresholds = cut(weight * (2 * truth - reached))
            chosen = weight * (scores > thresholds)
            ratio = float(f1((chosen * truth).sum(), chosen.sum() + (weight * truth).sum(), 0))
            if ratio <= reached + 1e-12:
                return thresholds
            reached = ratio
    value: _CountMetric = partial(f1, when_empty=1) if metric == "example_f1" else _is_exact
    shared = _best_threshold(scores.ravel(), (weight * _gains_along_rows(scores, truth, 1, value)).ravel())
    return _coordinate_ascent(scores, truth, weight[:, 0], value, shared) if per_label else np.array([shared])


_CountMetric = Callable[[Array, Array], Array]
"""A metric, from the count of hits and the summed sizes of the true and the chosen set."""


def _is_exact(hits: Array, sizes: Array) -> Array:
    return np.asarray(2 * hits == sizes, dtype=np.float64)


def _gains_along_rows(scores: Array, truth: Array, weight: Array | int, value: _CountMetric) -> Array:
    """What each cell adds to its row's value, once the row's higher cells are in."""
    order = np.argsort(-scores, axis=1)

    def running(amounts: Array) -> Array:
        return np.pad(np.take_along_axis(amounts, order, axis=1).cumsum(axis=1), ((0, 0), (1, 0)))

    hits, chosen = running(weight * truth), running(np.broadcast_to(weight, truth.shape))
    gains = np.empty(scores.shape)
    np.put_along_axis(gains, order, np.diff(value(hits, chosen + hits[:, -1:]), axis=1), axis=1)
    return gains


def _coordinate_ascent(
    scores: Array, truth: Array, weight: Array, value: _CountMetric, start: float
) -> Array:
    """Move one label's threshold at a time, for as long as that helps."""
    thresholds = np.full(scores.shape[1], start)
    chosen = scores > start
    hits, sizes = (chosen & truth).sum(axis=1), chosen.sum(axis=1) + truth.sum(axis=1)
    for _ in range(_MOST_SWEEPS):
        before = thresholds.copy()
        for j, (score, is_true) in enumerate(zip(scores.T, truth.T, strict=True)):
            was_in = score > thresholds[j]
            hits, sizes = hits - (was_in & is_true), sizes - was_in
            gains = weight * (value(hits + is_true, sizes + 1) - value(hits, sizes))
            moved = _best_threshold(score, gains)
            if gains[score > moved].sum() > gains[was_in].sum() + 1e-12 * weight.sum():
                thresholds[j] = moved
            is_in = score > thresholds[j]
            hits, sizes = hits + (is_in & is_true), sizes + is_in
        if (thresholds == before).all():
            break
    return thresholds


def _best_threshold(scores: Array, gains: Array) -> float:
    """The threshold above which the gains add up to the most."""
    levels, level_of = np.unique(-scores, return_inverse=True)
    admitted = int(np.append(0, np.bincount(level_of, gains).cumsum()).argmax())
    high, low = np.concatenate([[np.inf], -levels, [-np.inf]])[admitted : admitted + 2]
    # Midway, unless the gap is wide: the scores of constant models lie far from all others.
    margin = min(1, (high - low) / 2)
    return float(np.clip(0, low + margin, high - margin))
