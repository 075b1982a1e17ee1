"""The slope at which held-out answers make the best probabilities, and the losses that they then have."""

import numpy as np

from redcomp.plugin import Array, Prediction, Problem

from ._shared import softmax

_LEAST, _MOST_ROWS, _MOST_STEPS = 1e-300, 4000, 30
_RULED_OUT = 600  # a lead in logarithms that only a probability of 0 gives


def logits(answers: Prediction, n_classes: int) -> Array:
    """A column for each class, of which the highest is 0."""
    if (p := answers.probabilities) is not None:
        z = np.log(np.maximum(np.column_stack([1 - p, p]) if p.ndim == 1 else p, _LEAST, dtype=np.float64))
    elif (scores := answers.scores) is not None:
        z = np.column_stack([np.zeros(len(scores)), scores]) if scores.ndim == 1 else scores
    else:
        z = np.eye(n_classes)[answers.labels.astype(np.intp)]
    return np.asarray(z - z.max(axis=1, keepdims=True))


def best_slope(z: Array, problem: Problem) -> float:
    """By Newton's method on the log loss. As in Platt's scaling, one mistake is made up to keep it finite."""
    rows = np.arange(0, len(z), 1 + len(z) // _MOST_ROWS)
    rows = rows[(z[rows, problem.y[rows].astype(np.intp)] > -_RULED_OUT) & (problem.importance[rows] > 0)]
    if not len(rows) or z.shape[1] < 2:
        return 1.0
    z, weight = z[rows], problem.importance[rows] / problem.importance[rows].sum()
    of_truth, of_second = z[np.arange(len(z)), problem.y[rows].astype(np.intp)], np.partition(z, -2)[:, -2]
    doubt = (of_second > -_RULED_OUT) / (len(z) + 2)
    aim, slope = weight @ (of_truth + doubt * (of_second - of_truth)), 1.0
    for _ in range(_MOST_STEPS):
        p = softmax(z, slope)
        mean = (p * z).sum(axis=1)
        curvature = weight @ ((p * z * z).sum(axis=1) - mean**2)
        step = (aim - weight @ mean) / max(curvature, 1e-12)
        slope, before = float(np.clip(slope + step, slope / 3, slope * 3).clip(1e-3, 1e3)), slope
        if abs(slope - before) < 0.01 * slope:
            break
    return slope


def class_losses(problem: Problem, answers: Prediction, metric: str) -> Array:
    """Each row's log loss if that is the metric, and otherwise its Brier score, at the best slope."""
    z = logits(answers, problem.n_classes)
    p = softmax(z, best_slope(z, problem))
    of_truth = p[np.arange(len(p)), problem.y.astype(np.intp)]
    if "log_loss" in metric:
        return np.asarray(-np.log(of_truth.clip(np.finfo(float).eps)))
    return np.asarray((p * p).sum(axis=1) - 2 * of_truth + 1)
