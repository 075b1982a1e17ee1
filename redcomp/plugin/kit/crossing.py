"""Rows of the form (x, class), with which one model can answer for every class."""

from __future__ import annotations

from typing import Any

import numpy as np
from scipy import sparse

from .. import Array, Model, Problem, Rounds, Want


def crossed(problem: Problem, rows: Array | None, classes: Array, linear: bool, **others: Any) -> Problem:
    """The chosen rows, each with one of `classes` among its features. `others` go to `derive`."""
    k = problem.n_classes
    if not linear:
        return problem.derive(rows=rows, columns=sparse.eye_array(k, format="csr")[classes], **others)
    # Beside a one-hot class, a linear model would have one w for all classes, and its argmax would ignore x.
    X = problem.X if sparse.issparse(problem.X) else np.asarray(problem.X, dtype=np.float64)
    X = sparse.hstack([sparse.csr_array(X), sparse.csr_array(np.ones((problem.n_rows, 1)))], format="csr")
    X, width = X if rows is None else X[rows], X.shape[1]
    columns = X.indices + np.repeat(classes.astype(np.int64) * width, np.diff(X.indptr))
    products = sparse.csr_array((X.data, columns, X.indptr), shape=(len(classes), k * width))
    products.indices, products.indptr = sparse.safely_cast_index_arrays(products, np.int32)
    return problem.derive(rows=rows, X=products, **others)


def ask_each_class(model: Model, problem: Problem, want: Want, linear: bool) -> Rounds:
    """A column of answers for each class. Asking one class at a time keeps one copy of X in memory."""
    columns = []
    for c in range(problem.n_classes):
        columns.append((yield model.ask(crossed(problem, None, np.full(problem.n_rows, c), linear), want)))
    return np.column_stack(columns)
