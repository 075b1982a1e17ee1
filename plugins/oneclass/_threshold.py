"""The score below which a given share of fresh normal rows falls."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from redcomp.plugin import Array, Problem, Want

NO_MODEL = -1e30
"""The score from a leaf that had too few rows to learn: below any other, yet safe to add up."""

_FOLDS = 5

Fit = Callable[[Problem], Callable[[Problem, Want], Array]]


def find_threshold(whole: Problem, reject: float, fit: Fit) -> float:
    """A quantile of cross-fitted scores, carried over to the scale of the model that saw every row.

    Scores may drift with the number of training rows, as a one-class SVM's grow in proportion to it.
    So each fold is scored by models that lack one fold and two, and the drift is continued to none.
    """
    problem = whole.derive(rows=whole.importance > 0)
    if problem.n_rows < _FOLDS:
        raise ValueError(
            f"oneclass needs at least {_FOLDS} rows to set its threshold, but got n_samples={problem.n_rows}"
        )
    fold = whole.rng.permutation(problem.n_rows) % _FOLDS
    lacking_one, lacking_two = np.empty((2, problem.n_rows))
    for number in range(_FOLDS):
        held = fold == number
        for scores, lacked in ((lacking_one, held), (lacking_two, held | (fold == (number + 1) % _FOLDS))):
            scores[held] = fit(problem.derive(rows=~lacked))(problem.derive(rows=held), "scores")
    if (lacking_two == NO_MODEL).any():
        raise ValueError(
            f"oneclass sets its threshold with models of 3/5 of the rows, and n_samples={problem.n_rows} "
            "leaves too few for this learner; give more rows, or lower its n_neighbors"
        )

    def quantile(scores: Array, share: float | Array) -> Array:
        return np.asarray(np.quantile(scores, share, weights=problem.importance, method="inverted_cdf"))

    threshold = quantile(lacking_one, reject)
    if len(np.unique(fold[lacking_one == threshold])) == 1:  # scores that recur, such as votes, do not drift
        nearby = reject + min(reject, 1 - reject) * np.linspace(-0.5, 0.5, 11)
        threshold = threshold + np.median(quantile(lacking_one, nearby) - quantile(lacking_two, nearby))
    # A model likes its own rows at least as well as fresh ones, so a higher threshold rejects too many.
    return float(min(threshold, quantile(fit(whole)(problem, "scores"), reject)))
