"""Fits leaves in step, so that each pass over their shared rows is one matrix product."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any

import numpy as np
from scipy import sparse
from threadpoolctl import threadpool_limits

from redcomp.plugin import Array, LeafData

from .basis import Plain, Whitened, moments_of, whitening_pays
from .descent import Lbfgs, Newton, minimise
from .groups import group_leaves
from .objective import Objective
from .rehearsal import rehearse, rows_to_rehearse_on
from .settings import Settings

MOST_NEWTON_FEATURES = 40  # a Hessian costs their square for each row; L-BFGS takes about thrice the passes
SMALL_CELLS = 20_000  # so little work that full precision is free
SINGLE_PRECISION_GAP = 1e-4
_MANY_ROWS = 30_000  # they pin the minimum down, and a fit on partitions should find the same
_THREADED_PRODUCTS = 2**25  # cells times features; a smaller pass is over before threads help


def solve_together(
    X: Any, leaves: Sequence[LeafData], widths: Array, settings: Settings, n_threads: int = 1
) -> tuple[Array, Array]:
    """A row of coefficients for each leaf, and its intercept, which is NaN if it did not converge."""
    loss, strength, intercept_penalty, gap, max_iter = settings
    n_cells = sum(len(leaf.y) for leaf in leaves)
    can_whiten = widths[0] == X.shape[1]  # it mixes the columns, so each leaf must see them all
    uses_newton = can_whiten and X.shape[1] <= MOST_NEWTON_FEATURES
    if uses_newton and n_cells <= SMALL_CELLS:
        gap = min(gap, 1e-9)
    if X.shape[0] > _MANY_ROWS and gap > SINGLE_PRECISION_GAP:
        gap = max(gap / 8, SINGLE_PRECISION_GAP)
    groups = group_leaves(leaves, X.shape[0])
    row_sets = [group.rows for group in groups if group.rows is not None]
    rows = np.flatnonzero(np.bincount(np.concatenate(row_sets))) if len(row_sets) == len(groups) else None
    curvature = typical_curvature(leaves, settings)
    is_large = not sparse.issparse(X) and n_cells * X.shape[1] >= _THREADED_PRODUCTS
    with _mapping(n_threads if is_large else 1) as spread:
        if uses_newton or (can_whiten and whitening_pays(X, rows, n_cells)):
            basis: Plain | Whitened = Whitened(X, rows, intercept_penalty, curvature, spread)
        else:
            moments = moments_of(X, rows, X.shape[0] if rows is None else len(rows))
            basis = Plain(moments, intercept_penalty, curvature, is_sparse=sparse.issparse(X))
        if basis.has_outliers:  # their curvature hides what the other rows have yet to gain
            gap = min(gap, 1e-9 if uses_newton else SINGLE_PRECISION_GAP)
        dtype = np.float32 if gap >= SINGLE_PRECISION_GAP else np.float64
        objective = Objective(X, groups, len(leaves), basis, loss, strength, dtype, spread)
        start = hessians = None
        is_long = X.shape[0] > _MANY_ROWS and not uses_newton
        if is_long and (sample := rows_to_rehearse_on(leaves, basis, settings)) is not None:
            start, hessians = rehearse(X, leaves, sample, basis, settings, dtype, spread)
        method = Newton(objective) if uses_newton else Lbfgs(objective, widths, hessians)
        theta, converged = minimise(objective, method, gap, max_iter, start)
    solutions = basis.original(theta)
    return solutions[:, :-1], np.where(converged, solutions[:, -1], np.nan)


def typical_curvature(leaves: Sequence[LeafData], settings: Settings) -> float:
    """Of a leaf's loss at the start, summed over its rows."""
    mass = float(np.mean([len(leaf.y) if leaf.weight is None else leaf.weight.sum() for leaf in leaves]))
    return settings.strength * settings.loss.peak_curvature * mass


@contextmanager
def _mapping(n_threads: int) -> Iterator[Callable[..., Iterator[Any]]]:
    """`map`, over threads. Results keep their order, so sums of them round alike for any number."""
    if n_threads == 1:
        yield map
        return
    with threadpool_limits(1), ThreadPoolExecutor(n_threads) as pool:
        yield lambda function, items: pool.map(np.errstate(all="ignore")(function), items)
