"""Plans the fit of a batch of linear leaves, and refits the ordinary way what the solver leaves open."""

import functools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import sparse

from redcomp.plugin import Array, Batch, LeafData

from .._numeric import as_numeric
from .basis import Plain, Whitened, whitening_pays
from .block import LinearBlock
from .descent import Lbfgs, Newton, minimise
from .direct import share_a_factorisation, solve_ridge
from .groups import group_leaves
from .losses import HALF_SQUARED, LOGISTIC
from .objective import Objective
from .settings import Settings, settings_for

_MOST_NEWTON_FEATURES = 40  # a Hessian costs their square for each row; L-BFGS takes about thrice the passes
_MOST_SPARSE_FEATURES = 2048
_TASK_COEFFICIENTS = 2**21  # L-BFGS holds some twenty copies
_TASK_CELLS = 2**24  # a few seconds of work, worth sending to a worker
_FEWEST_TASK_LEAVES = 48  # fewer would starve the matrix products
_SMALL_CELLS = 20_000  # so little work that full precision is free
_SINGLE_PRECISION_GAP = 1e-4


def fit_linear(batch: Batch) -> LinearBlock | None:
    shape: Any = getattr(batch.X, "shape", ())
    if len(shape) != 2:
        return None
    solutions = np.full((len(batch.leaves), shape[1] + 1), np.nan)
    settings = settings_for(batch.estimator)
    if settings and _pays(batch, settings):
        parts = _parts(batch.leaves, shape[1])
        for part, solved in zip(parts, batch.map(functools.partial(_solve, settings), parts), strict=True):
            solutions[part] = solved
    unsolved = np.flatnonzero(~np.isfinite(solutions).all(axis=1))
    for index, estimator in zip(unsolved, batch.fit_each(unsolved), strict=True):
        solutions[index] = np.append(estimator.coef_, estimator.intercept_)
    return LinearBlock(solutions[:, :-1].T, solutions[:, -1].copy(), batch.leaves[0].y.dtype == bool)


def _pays(batch: Batch, settings: Settings) -> bool:
    """One leaf has nothing to share. With more features than rows, liblinear and ridge solve the dual."""
    n_rows, n_features = max(len(leaf.y) for leaf in batch.leaves), batch.X.shape[1]
    if len(batch.leaves) == 1:
        return False
    if settings.loss == LOGISTIC or n_features <= _MOST_NEWTON_FEATURES:
        return True
    if settings.loss == HALF_SQUARED and share_a_factorisation(batch.X, batch.leaves):
        return True
    if sparse.issparse(batch.X) and n_features > _MOST_SPARSE_FEATURES:
        return False  # hundreds of passes over long dense vectors lose to the solvers made for this
    # Only liblinear on dense rows is slow enough to beat without rows that several leaves share.
    is_slow = settings.loss != HALF_SQUARED and not sparse.issparse(batch.X)
    shares_rows = sum(len(leaf.y) for leaf in batch.leaves) > 2 * batch.X.shape[0]
    return bool(n_rows >= n_features and (shares_rows or is_slow))


def _parts(leaves: Sequence[LeafData], n_features: int) -> list[Array]:
    """Tasks. They depend on the data alone, so that `n_jobs` changes no rounding."""
    for_workers = min(sum(len(leaf.y) for leaf in leaves) // _TASK_CELLS, len(leaves) // _FEWEST_TASK_LEAVES)
    for_memory = min(math.ceil(len(leaves) * n_features / _TASK_COEFFICIENTS), len(leaves))
    return np.array_split(np.arange(len(leaves)), max(1, for_workers, for_memory))


def _solve(settings: Settings, X: Any, leaves: Sequence[LeafData]) -> Array | float:
    """Each leaf's coefficients and intercept; NaN where the ordinary path must fit it or give its error."""
    try:
        X = as_numeric(X)
    except (TypeError, ValueError):
        return np.nan
    X = sparse.csr_array(X) if sparse.issparse(X) else X
    try:
        with np.errstate(all="ignore"):
            if settings.loss == HALF_SQUARED and share_a_factorisation(X, leaves):
                return solve_ridge(X, leaves, settings)
            return _descend(X, leaves, settings)
    except np.linalg.LinAlgError:
        return np.nan


def _descend(X: Any, leaves: Sequence[LeafData], settings: Settings) -> Array:
    loss, strength, intercept_penalty, gap, max_iter = settings
    has_few_features = X.shape[1] <= _MOST_NEWTON_FEATURES
    if has_few_features and sum(len(leaf.y) for leaf in leaves) <= _SMALL_CELLS:
        gap = min(gap, 1e-9)
    groups = group_leaves(leaves, X.shape[0])
    row_sets = [group.rows for group in groups if group.rows is not None]
    rows = np.flatnonzero(np.bincount(np.concatenate(row_sets))) if len(row_sets) == len(groups) else None
    mass = float(np.mean([len(leaf.y) if leaf.weight is None else leaf.weight.sum() for leaf in leaves]))
    whitens = has_few_features or whitening_pays(X, rows, sum(len(leaf.y) for leaf in leaves))
    curvature = strength * loss.peak_curvature * mass
    basis = (Whitened if whitens else Plain)(X, rows, intercept_penalty, curvature)
    if basis.has_outliers:  # their curvature hides what the other rows have yet to gain
        gap = min(gap, 1e-9 if has_few_features else _SINGLE_PRECISION_GAP)
    dtype = np.float32 if gap >= _SINGLE_PRECISION_GAP else np.float64
    objective = Objective(X, groups, len(leaves), basis, loss, strength, dtype)
    theta, converged = minimise(objective, (Newton if has_few_features else Lbfgs)(objective), gap, max_iter)
    return np.where(converged[:, None], basis.original(theta), np.nan)
