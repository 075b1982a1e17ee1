"""Plans the fit of a batch of linear leaves, and refits the ordinary way what the solvers leave open."""

import functools
import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
from scipy import sparse

from redcomp.plugin import Array, Batch, Features, LeafData

from .._numeric import as_numeric
from .apart import solve_apart
from .block import LinearBlock
from .direct import share_a_factorisation, solve_ridge
from .families import families, widths_of
from .losses import HALF_SQUARED, LOGISTIC
from .settings import Settings, settings_for
from .together import MOST_NEWTON_FEATURES, SMALL_CELLS, solve_together
from .weights import Solved, assemble

Solver = Callable[[Any, Sequence[LeafData], Array, Settings], tuple[Any, Array]]
"""From X, the leaves and how many of X's first columns each sees: coefficients by leaf, and intercepts."""

_SMALL_WORK = 5_000_000  # entries of a sparse X, over all leaves: quicker to fit than to load compiled code
_WORK_PER_LEAF = 5000  # the calls made for a leaf, however small
_ENTRIES_PER_FEATURE = 20  # in a leaf; with fewer, L-BFGS spends its time on long dense vectors
TASK_COEFFICIENTS = 2**21  # L-BFGS holds some twenty copies
_TASK_CELLS = 2**24  # a few seconds of work, worth sending to a worker
_TASK_ENTRIES = 2**21
_FEWEST_TASK_LEAVES = 48  # fewer would starve the matrix products
_FEWEST_SPARSE_TASK_LEAVES = 32


def fit_linear(batch: Batch) -> LinearBlock | None:
    shape: Any = getattr(batch.X, "shape", ())
    if len(shape) != 2:
        return None
    widths = widths_of(batch)
    settings = settings_for(batch.estimator, is_sparse=sparse.issparse(batch.X))
    pieces = list(_fuse(batch, widths, settings)) if settings else []
    is_open = np.ones(len(widths), dtype=bool)
    for piece in pieces:
        is_open[piece.leaves] = False
    unsolved = np.flatnonzero(is_open)
    for index, estimator in zip(unsolved, batch.fit_each(unsolved), strict=True):
        pieces.append(Solved(np.array([index]), estimator.coef_.reshape(1, -1), estimator.intercept_))
    return LinearBlock(*assemble(pieces, widths), batch.leaves[0].y.dtype == bool, widths)


def _fuse(batch: Batch, widths: Array, settings: Settings) -> Iterator[Solved]:
    tasks: list[tuple[Solver, Array]] = []
    for family in families(batch):
        leaves = [batch.leaves[index] for index in family]
        if solver := _choose(batch, leaves, widths[family], settings):
            tasks += [(solver, family[part]) for part in _parts(batch.X, leaves, widths[family], solver)]
    if not tasks:
        return
    if len(tasks) == 1 and tasks[0][0] is solve_together:
        tasks = [(functools.partial(solve_together, n_threads=batch.n_threads), tasks[0][1])]
    parts = [part for _, part in tasks]
    arguments = [(solver, batch.columns[part[-1]], widths[part], settings) for solver, part in tasks]
    outcomes = batch.map(_solve, parts, threads=sparse.issparse(batch.X), arguments=arguments)
    for part, outcome in zip(parts, outcomes, strict=True):
        if outcome is not None:
            weights, intercepts = outcome
            is_solved = np.isfinite(intercepts + weights.sum(axis=1))
            weights = weights if is_solved.all() else weights[is_solved]
            yield Solved(part[is_solved], weights, intercepts[is_solved])


def _choose(batch: Batch, leaves: Sequence[LeafData], widths: Array, settings: Settings) -> Solver | None:
    """None where scikit-learn is as quick. It follows from the data alone, so that a seed gives one model."""
    X, loss, n_features, sizes = batch.X, settings.loss, widths[-1], [len(leaf.y) for leaf in leaves]
    is_alone, is_narrow = len(leaves) == 1, n_features <= MOST_NEWTON_FEATURES
    if loss == HALF_SQUARED and not is_alone and share_a_factorisation(X, leaves, widths):
        return solve_ridge
    if sparse.issparse(X) and not is_narrow:
        if loss == HALF_SQUARED:
            return None if is_alone else solve_apart
        entries = sum(sizes) * X.nnz / X.shape[0]
        # Leaves that come one at a time, as those of a chain may, add up.
        work = batch.memo.get("work", 0) + entries + len(leaves) * (_WORK_PER_LEAF + n_features / 8)
        batch.memo["work"] = work
        are_alike = len(leaves) >= 4 and 2 * sum(sizes) >= len(leaves) * max(sizes)
        are_full = entries >= _ENTRIES_PER_FEATURE * n_features * len(leaves)
        if work > _SMALL_WORK and not (loss == LOGISTIC and are_alike and are_full):
            return solve_apart
    if is_alone or (widths[0] < n_features and sum(sizes) <= SMALL_CELLS):
        return None
    if loss == LOGISTIC or is_narrow:
        return solve_together
    # With more features than rows, liblinear and ridge solve the dual. Only liblinear on dense rows is
    # slow enough to beat without rows that several leaves share.
    is_slow = loss != HALF_SQUARED and not sparse.issparse(X)
    return solve_together if max(sizes) >= n_features and (sum(sizes) > 2 * X.shape[0] or is_slow) else None


def _parts(X: Any, leaves: Sequence[LeafData], widths: Array, solver: Solver) -> list[Array]:
    """Tasks. They depend on the data alone, so that `n_jobs` changes no rounding."""
    everything, cells = np.arange(len(leaves)), np.cumsum([len(leaf.y) for leaf in leaves])
    n_parts = min(cells[-1] // _TASK_CELLS, len(leaves) // _FEWEST_TASK_LEAVES)
    if sparse.issparse(X) and solver is not solve_ridge:
        work = cells * (X.nnz / X.shape[0]) + _WORK_PER_LEAF * everything
        if solver is solve_apart:
            return np.split(everything, np.flatnonzero(np.diff(work // (2 * _TASK_ENTRIES))) + 1)
        n_parts = int(min(work[-1] // _TASK_ENTRIES, len(leaves) // _FEWEST_SPARSE_TASK_LEAVES))
        n_parts -= n_parts % 2
    return np.array_split(everything, max(1, n_parts, fewest_parts(widths)))


def fewest_parts(widths: Array) -> int:
    """In which a family's leaves fit in memory."""
    return min(math.ceil(len(widths) * widths[-1] / TASK_COEFFICIENTS), len(widths))


def _solve(
    X: Any,
    leaves: Sequence[LeafData],
    solver: Solver,
    columns: tuple[Any, ...],
    widths: Array,
    settings: Settings,
) -> tuple[Any, Array] | None:
    """None, or NaN for one leaf, where the ordinary path must fit it or give its error."""
    try:
        X = as_numeric(X)
        if columns:
            X = as_numeric(Features(X, leaves[-1].rows, columns).matrix())
            leaves = [leaf._replace(rows=None) for leaf in leaves]
    except (TypeError, ValueError):
        return None
    try:
        with np.errstate(all="ignore"):
            return solver(sparse.csr_array(X) if sparse.issparse(X) else X, leaves, widths, settings)
    except np.linalg.LinAlgError:
        return None
