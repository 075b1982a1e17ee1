"""A rough fit on a sample shows where each leaf should start, and how its objective curves there.

That saves most passes where a class is rare, since its few rows then set the curvature, and X as a whole
says little about it.
"""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from redcomp.plugin import Array, LeafData

from .basis import Basis, Spread, Whitened
from .descent import Lbfgs, minimise
from .groups import group_leaves
from .losses import LOGISTIC
from .objective import Objective
from .settings import Settings

_MOST_FEATURES = 100  # a Hessian costs their square for each row
_RARE_ROWS_A_FEATURE = 3  # in the sample, of each leaf's rarer class; half as many saved no passes
_LEAST_SHARE, _MOST_SHARE = 1 / 16, 1 / 4
_ROUGH_GAP = 1.0  # by L-BFGS's doubt, a third of a percent
_SHARED_PART = 0.05


def rows_to_rehearse_on(leaves: Sequence[LeafData], basis: Basis, settings: Settings) -> Array | None:
    """None where no small sample stands for all rows, as when weights or outliers single some out."""
    d, n_rows = len(basis.penalty) - 1, len(leaves[0].y)
    if settings.loss != LOGISTIC or not isinstance(basis, Whitened) or basis.has_outliers:
        return None
    if basis.free is None:  # without an intercept, a rare class takes few passes anyway
        return None
    if d > _MOST_FEATURES or any(leaf.rows is not None or leaf.weight is not None for leaf in leaves):
        return None
    n_true = np.array([np.count_nonzero(leaf.y) for leaf in leaves])
    share = max(_LEAST_SHARE, _RARE_ROWS_A_FEATURE * d / np.minimum(n_true, n_rows - n_true).min())
    return np.flatnonzero(np.random.default_rng(0).random(n_rows) < share) if share <= _MOST_SHARE else None


def rehearse(
    X: Any,
    leaves: Sequence[LeafData],
    rows: Array,
    basis: Basis,
    settings: Settings,
    dtype: Any,
    spread: Spread,
) -> tuple[Array, Array]:
    """Each leaf's rough solution, and its Hessian there."""
    groups = group_leaves([LeafData(rows, leaf.y[rows], None) for leaf in leaves], len(X))
    strength = settings.strength * len(X) / len(rows)
    objective = partial(Objective, X, groups, len(leaves), basis, settings.loss, strength, dtype, spread)
    sampled = objective()
    method = Lbfgs(sampled, np.full(len(leaves), X.shape[1]))
    start, _ = minimise(sampled, method, _ROUGH_GAP, settings.max_iter)
    sampled = objective()  # the first has dropped its leaves
    hessians = sampled.evaluate(np.arange(len(leaves)), start.astype(dtype), hessians=True).curvature
    # The sample may be flat where the other rows are not, so a little of X's own curvature is mixed in.
    diagonals = np.einsum("ijj->ij", hessians)
    mean_curvature = (diagonals - basis.penalty).sum(axis=1, keepdims=True) / basis.spread.sum()
    diagonals += _SHARED_PART * mean_curvature * basis.spread + 1e-30
    return start, hessians
