"""Fits linear leaves on a partitioned X, in as few passes over it as can be."""

import functools
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning

from redcomp.plugin import Array, Batch, Features, LeafData, Partitioned

from .._numeric import as_numeric
from .basis import MOST_WHITENED, Basis, Plain, Raw, moments_of
from .block import LinearBlock
from .descent import Lbfgs, Newton, minimise
from .families import families, widths_of
from .fit import fewest_parts
from .guess import Guess, guess_from_sample
from .losses import HALF_SQUARED
from .settings import Settings, settings_for
from .summed import Summed
from .together import MOST_NEWTON_FEATURES, SINGLE_PRECISION_GAP, typical_curvature
from .weights import Solved, assemble

_MOST_HESSIAN_CELLS = 2**22  # over all leaves, since each partition reports that many
_MOST_FOR_FEW_PASSES = 128  # columns
_LEAST_MAX_ITER = 1000  # in memory, another solver takes over from one that has not finished


def passes_pay(X: Partitioned) -> bool:
    """With few columns, few passes are needed. With many, it is quicker to gather an X that fits a worker."""
    return X.shape[1] <= _MOST_FOR_FEW_PASSES or len(X) * X.row_bytes > X.scheduler.room


def fit_partitioned(batch: Batch) -> LinearBlock:
    widths, pieces = widths_of(batch), []
    settings = settings_for(batch.estimator, is_sparse=batch.X.is_sparse)
    assert settings is not None
    for family in families(batch):
        X, leaves = batch.X, batch.leaves
        if columns := batch.columns[family[-1]]:
            rows = leaves[family[-1]].rows
            X = (X if rows is None else X[rows]).transformed(_beside, *columns)
            leaves = [leaf._replace(rows=None) for leaf in leaves]
        for part in np.array_split(family, fewest_parts(widths[family])):
            own = [leaves[index] for index in part]
            theta = _solve(X.transformed(_as_numbers), own, widths[part], widths[family[-1]], settings)
            pieces.append(Solved(part, theta[:, :-1], theta[:, -1]))
    return LinearBlock(*assemble(pieces, widths), batch.leaves[0].y.dtype == bool, widths)


def _solve(X: Partitioned, leaves: Sequence[LeafData], widths: Array, d: int, settings: Settings) -> Array:
    is_quadratic, penalty = settings.loss == HALF_SQUARED, settings.intercept_penalty
    uses_newton, curvature = _affords_hessians(leaves, d, is_quadratic), typical_curvature(leaves, settings)
    whitens = not (uses_newton or X.is_sparse) and widths[0] == d <= MOST_WHITENED
    guess = Guess(np.zeros((len(leaves), d + 1)))
    if not is_quadratic if uses_newton else not X.is_sparse:
        guess = guess_from_sample(X, leaves, widths, d, settings, curvature if whitens else None)
    basis: Basis | None = Raw(penalty, d, is_sparse=False) if uses_newton else guess.basis
    if basis is None:
        moments = X.reduce(functools.partial(moments_of, rows=None, n_rows=len(X)), sum)
        basis = Plain(moments, penalty, curvature, is_sparse=X.is_sparse)
    is_single = guess.is_tame and settings.gap >= SINGLE_PRECISION_GAP
    objective = Summed(X, leaves, widths, basis, settings, np.float32 if is_single else np.float64)
    method = Newton(objective) if uses_newton else Lbfgs(objective, widths)
    gap = (
        max(settings.gap * objective.caution, 1e-13)
        if uses_newton
        else min(settings.gap, SINGLE_PRECISION_GAP)
    )
    with np.errstate(all="ignore"):
        theta, converged = minimise(
            objective, method, gap, max(settings.max_iter, _LEAST_MAX_ITER), guess.theta
        )
    if not converged.all():
        note = f"the solver stopped short of the minimum after {objective.n_passes} passes"
        warnings.warn(f"{note}; standardise the columns", ConvergenceWarning, stacklevel=2)
    return basis.original(theta)


def _affords_hessians(leaves: Sequence[LeafData], d: int, is_quadratic: bool) -> bool:
    """Whether they cost less than the passes that they save."""
    if is_quadratic:
        n_sent = len({(id(leaf.rows), id(leaf.weight)) for leaf in leaves})
        return n_sent * d**2 <= _MOST_HESSIAN_CELLS and len(leaves) * d**2 <= 4 * _MOST_HESSIAN_CELLS
    n_rows = sum(len(leaf.y) for leaf in leaves) / len(leaves)
    return len(leaves) * d**2 <= _MOST_HESSIAN_CELLS and (d <= MOST_NEWTON_FEATURES or n_rows >= 2 * d**2)


def _beside(part: Any, *columns: Any) -> Any:
    return Features(as_numeric(part), None, columns).matrix()


def _as_numbers(part: Any) -> Any:
    part = as_numeric(part)
    return sparse.csr_array(part) if sparse.issparse(part) else part
