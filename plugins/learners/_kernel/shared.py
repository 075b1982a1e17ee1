"""Fits leaves that have the same rows from one kernel matrix."""

import copy
from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn import config_context
from sklearn.base import clone

from redcomp.plugin import Array, Features, LeafData

from .._numeric import as_dense
from .block import Machine
from .kernels import Kernel, Pairwise, as_double, gamma_for, kernel_of

_STRIP_ROWS = 128


def fit_shared(estimator: Any, X: Any, leaves: Sequence[LeafData]) -> list[Machine]:
    """A machine for each leaf, or none at all if the kernel overflows."""
    X = as_double(Features(X, leaves[0].rows).matrix())
    gamma = gamma_for(estimator, X)
    with np.errstate(all="ignore"):
        matrix = kernel_matrix(kernel_of(estimator), X, gamma)
        if not np.isfinite(matrix.sum()):
            return []
    solver = clone(estimator).set_params(kernel="precomputed")
    if "random_state" in solver.get_params():
        solver.set_params(random_state=0)  # only a classifier's probabilities use a seed
    with config_context(assume_finite=True):
        return [
            machine_of(solver.fit(matrix, leaf.y, sample_weight=copy.copy(leaf.weight)), leaf, gamma)
            for leaf in leaves
        ]


def kernel_matrix(kernel: Kernel, X: Any, gamma: float) -> Array:
    n_rows = X.shape[0]
    pairwise, matrix = Pairwise(kernel, X, gamma), np.empty((n_rows, n_rows))
    for start in range(0, n_rows, _STRIP_ROWS):
        strip = slice(start, start + _STRIP_ROWS)
        matrix[:, strip] = kernel.finish(pairwise.compare(X[strip]), gamma)
    return matrix


def machine_of(fitted: Any, leaf: LeafData, gamma: float) -> Machine:
    support = fitted.support_ if leaf.rows is None else leaf.rows[fitted.support_]
    return Machine(support, as_dense(fitted.dual_coef_).ravel(), float(fitted.intercept_[0]), gamma)
