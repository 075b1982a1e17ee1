"""Thousands of categories or terms as a few numbers: the mean target of the rows that have each.

Micci-Barreca (2001), A preprocessing scheme for high-cardinality categorical attributes.
"""

from typing import Any

import numpy as np
from scipy import sparse

from ...plugin import Array, Problem

_MOST_TARGETS = 32
_FOLDS = 5
_PRIOR_ROWS = 3


def target_columns(problem: Problem) -> Array:
    """The encoded targets of any kind as a few centred columns, whose variances add up to 1."""
    y = problem.y
    if y is None or y.dtype.kind not in "biuf":
        return np.zeros((problem.n_rows, 0))
    if y.ndim == 1 and y.dtype.kind in "iu" and problem.n_classes > 2:
        y = sparse.eye_array(problem.n_classes, format="csr")[y]
    y = (
        y.astype(np.float64)
        if sparse.issparse(y)
        else np.nan_to_num(y.reshape(len(y), -1).astype(np.float64), posinf=0, neginf=0)
    )
    if y.shape[1] > _MOST_TARGETS:  # a random projection keeps the distances between them
        y = y @ np.random.default_rng(0).normal(size=(y.shape[1], _MOST_TARGETS))
    y = y.toarray() if sparse.issparse(y) else y
    y -= np.average(y, axis=0, weights=problem.weight)
    return np.asarray(y / (np.sqrt(np.average(y**2, axis=0, weights=problem.weight).sum()) or 1))


def fit_means(marks: Any, targets: Array, weight: Array) -> tuple[Array, Array]:
    """For each column of `marks`, its rows' mean target, shrunk to 0, and how common it is. And for each
    row, its marks times such a table from the other folds, so that no row sees its own target."""

    def table(weight: Array) -> Array:
        counts = marks.T @ weight
        means = marks.T @ (targets * weight[:, None]) / (counts[:, None] + _PRIOR_ROWS)
        return np.column_stack([means, np.log1p(counts) / np.log1p(max(weight.sum(), 1))])

    fold = np.random.default_rng(0).permutation(len(weight)) % _FOLDS
    held_out = np.empty((len(weight), targets.shape[1] + 1))
    for number in range(_FOLDS):
        held_out[fold == number] = marks[fold == number] @ table(weight * (fold != number))
    return table(weight), held_out
