"""The score below which a given share of fresh normal rows falls."""

from collections.abc import Callable

import numpy as np

from redcomp.plugin import Array, Problem, Want

NO_MODEL = -1e30
"""The score from a leaf that had too few rows to learn: below any other, yet safe to add up."""

_FOLDS = 5
_ROUNDING = 1e-6

Fit = Callable[[Problem], Callable[[Problem, Want], Array]]


def find_threshold(whole: Problem, reject: float, fit: Fit) -> float:
    """A quantile of cross-fitted scores.

    Scores may grow with the number of training rows, as a one-class SVM's do. So each fold's training rows
    are made up to the full number with repeats, which restore the scale and tell the model nothing new.
    """
    problem = whole.derive(rows=whole.importance > 0)
    if problem.n_rows < _FOLDS:
        raise ValueError(
            f"oneclass needs at least {_FOLDS} rows to set its threshold, but got n_samples={problem.n_rows}"
        )
    fold = whole.rng.permutation(problem.n_rows) % _FOLDS
    scores = np.empty(problem.n_rows)
    for number in range(_FOLDS):
        held = fold == number
        rows = np.resize(whole.rng.permutation(np.flatnonzero(~held)), problem.n_rows)
        scores[held] = fit(problem.derive(rows=np.sort(rows)))(problem.derive(rows=held), "scores")
    if (scores == NO_MODEL).any():
        raise ValueError(
            f"n_samples={problem.n_rows} is too few for this learner; add rows, or lower its n_neighbors"
        )
    # A model likes its own rows at least as well as fresh ones, so a higher threshold rejects too many.
    both = scores, fit(whole)(problem, "scores")
    lowest = min(np.quantile(s, reject, weights=problem.importance, method="inverted_cdf") for s in both)
    # It is some row's score, whose last digits may change with the batch that the row is in.
    return float(lowest - _ROUNDING * max(abs(lowest), np.median(np.abs(scores))))
