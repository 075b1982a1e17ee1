"""The leaves' objectives as sums over partitions. Values and gradients are exact; Hessians may be sampled.

A row enters a leaf's Hessian with a chance that goes with its curvature times its squared length, as in Xu,
Yang, Roosta-Khorasani, Ré and Mahoney (2016), Sub-sampled Newton methods with non-uniform sampling. That
changes the way to the minimum, and not the minimum.
"""

import functools
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from redcomp.plugin import Array, LeafData, Partitioned

from .basis import Basis, Raw
from .groups import Group, group_leaves
from .losses import HALF_SQUARED, Loss
from .objective import Evaluation, penalised, tiles_of
from .settings import Settings

_FEWEST_DRAWS, _MOST_DRAWS = 30, 1000  # for each feature; a step leaves about one such share of the gap
_DRAWS_A_ROW = 100  # over the features' square, so that Hessians cost about half as much as gradients
_NEAR = 0.01  # a move, measured by the Hessian, as a share of the objective
_WAITING_CELLS = 2**21


class _Packed(NamedTuple):
    """What a partition holds of a leaf, in few bytes."""

    rows: Array | None
    y: Array
    weight: Array | float | None
    n_rows: int


class _Draws(NamedTuple):
    """For each leaf asked: how many rows to draw, out of how many, whose claims last summed to what."""

    wanted: Array
    n_rows: Array
    claims: Array
    seed: int


class Summed:
    """`Objective`, for a partitioned X. An evaluation is one pass.

    Workers take the rows as they are, in this `precision`. Only their sums are brought into the basis.
    """

    def __init__(
        self,
        X: Partitioned,
        leaves: Sequence[LeafData],
        widths: Array,
        basis: Basis,
        settings: Settings,
        precision: Any,
    ) -> None:
        self.basis, self.loss, self.n_leaves = basis, settings.loss, len(leaves)
        self.dtype: Any = np.float64
        self.n_passes = 0
        self._X, self._strength, self._held = X, settings.strength, X.hold(_pack(X, leaves))
        self.precision = precision
        self._axes = None if isinstance(basis, Raw) else basis.original(np.eye(len(basis.penalty)))
        self._reading = Raw(settings.intercept_penalty, 0, is_sparse=basis.is_sparse)  # no long vectors
        d = len(basis.penalty)
        self._is_seen = (np.arange(d) < widths[:, None]) | (np.arange(d) == d - 1)
        self._n_rows, self._claims = np.array([len(leaf.y) for leaf in leaves]), np.full(len(leaves), np.inf)
        self._draws = (_DRAWS_A_ROW * self._n_rows / d**2).clip(_FEWEST_DRAWS * d, _MOST_DRAWS * d)
        self._last: tuple[Array, Array, Evaluation] | None = None
        firsts: dict[tuple[int, int], int] = {}
        alike = [firsts.setdefault((id(leaf.rows), id(leaf.weight)), i) for i, leaf in enumerate(leaves)]
        self._gram_leaves, self._gram_of = np.unique(alike, return_inverse=True)
        self.caution = 1 if self.loss == HALF_SQUARED else float(self._draws.min() / d / (8 * _MOST_DRAWS))
        """The share of the usual gap at which Newton's method may stop, with Hessians as rough as these."""

    def evaluate(self, leaves: Array, theta: Array, *, hessians: bool) -> Evaluation:
        self.n_passes += 1
        known = self._known_hessians(leaves, theta) if hessians else None
        draws = gram_leaves = None
        if hessians and known is None and self.loss == HALF_SQUARED:
            gram_leaves = self._gram_leaves
        elif hessians and known is None:
            draws = _Draws(self._draws[leaves], self._n_rows[leaves], self._claims[leaves], self.n_passes)
        asked = leaves, self.basis.original(theta).astype(self.precision), draws, gram_leaves
        visit = functools.partial(_sums, self._reading, self.loss, *asked)
        value, gradient, curvature, claims = self._X.reduce(visit, _added, self._held)
        if self.n_passes == 1 and not all(np.isfinite(each).all() for each in (value, gradient, curvature)):
            raise ValueError("the features overflow; standardise them")
        self._claims[leaves] = np.where(claims > 0, claims, self._claims[leaves])
        is_seen = self._is_seen[leaves]
        gradient = gradient if self._axes is None else gradient @ self._axes.T
        curvature = self._strength * (curvature if gram_leaves is None else curvature[self._gram_of])
        if known is not None:
            curvature = known
        elif hessians:
            curvature *= is_seen[:, None, :] & is_seen[:, :, None]
            curvature += np.diag(self.basis.penalty)
        value, gradient = penalised(
            self._strength * value, self._strength * gradient, theta, self.basis.penalty
        )
        found = Evaluation(value, gradient * is_seen, curvature)
        if hessians and known is None:
            self._last = leaves, theta.copy(), Evaluation(*map(np.copy, found))
        return found

    def _known_hessians(self, leaves: Array, theta: Array) -> Array | None:
        """The last ones, if every leaf has moved so little since that fresh ones would be no better."""
        if self._last is None:
            return None
        at = np.searchsorted(self._last[0], leaves)
        move, (value, _, hessians) = theta - self._last[1][at], (each[at] for each in self._last[2])
        distances = np.einsum("li,lij,lj->l", move, hessians, move) / value
        return (
            hessians
            if self.loss == HALF_SQUARED or (self.loss.is_smooth and distances.max() <= _NEAR)
            else None
        )


def _pack(X: Partitioned, leaves: Sequence[LeafData]) -> list[list[_Packed]]:
    """For each partition, its share of each leaf. Leaves that share rows or weights still do."""
    shares = {key: X.split(rows) for key, rows in {id(leaf.rows): leaf.rows for leaf in leaves}.items()}
    weights: dict[tuple[int, int], list[Any]] = {}
    by_leaf = []
    for rows, y, weight in leaves:
        own, key = shares[id(rows)], (id(rows), id(weight))
        if key not in weights:
            weights[key] = [None if weight is None else _short(weight[places]) for _, places in own]
        targets = (y[places] for _, places in own)
        by_leaf.append(
            [
                _Packed(share.rows, np.packbits(part) if y.dtype == bool else part, its_weight, len(part))
                for share, part, its_weight in zip(own, targets, weights[key], strict=True)
            ]
        )
    return list(map(list, zip(*by_leaf, strict=True)))


def _short(weight: Array) -> Array | float | None:
    if len(weight) and (weight != weight[0]).any():
        return weight
    return None if not len(weight) or weight[0] == 1 else float(weight[0])


def _grouped(packed: Sequence[_Packed], X: Any) -> list[Group]:
    indices = {id(each.rows): each.rows.astype(np.intp) for each in packed if each.rows is not None}
    leaves = [
        LeafData(
            indices.get(id(rows)),
            np.unpackbits(y, count=n_rows).view(bool) if y.dtype == np.uint8 else y,
            np.full(n_rows, weight) if isinstance(weight, float) else weight,
        )
        for rows, y, weight, n_rows in packed
        if n_rows
    ]
    return group_leaves(leaves, X.shape[0]) if leaves else []


@np.errstate(all="ignore")
def _sums(
    basis: Basis,
    loss: Loss,
    which: Array,
    theta: Array,
    draws: _Draws | None,
    gram_leaves: Array | None,
    X: Any,
    packed: Sequence[_Packed],
) -> tuple[Array, ...]:
    """One partition's part of each leaf's loss, gradient, curvature or Hessian, and claims."""
    (n_leaves, d), dtype = theta.shape, theta.dtype
    present = np.flatnonzero([packed[leaf].n_rows for leaf in which])
    value, gradient, bends, claims = np.zeros(n_leaves), np.zeros(theta.shape), *np.zeros((2, n_leaves))
    hessians = _Hessians(n_leaves if draws else 0, d)
    rng = np.random.default_rng(draws.seed if draws else 0)
    for tile in tiles_of(X, _grouped([packed[leaf] for leaf in which], X), basis, dtype):
        at, ones = present[tile.leaves], np.ones(tile.X.shape[0], dtype=dtype)
        losses, slopes, curvatures = tile.terms(loss, theta[at])
        value[at] += losses @ ones
        gradient[at] += slopes @ tile.X
        if draws is None:
            bends[at] += curvatures @ ones
            continue
        lengths = _squared_lengths(tile.X, ones)
        claims[at] += (own := curvatures @ lengths)
        # The claim at which a row is sure to be drawn: by this tile alone, or if lower, by the last pass.
        bar = np.minimum(own * draws.n_rows[at] / len(ones), draws.claims[at]) / draws.wanted[at]
        is_drawn = curvatures * (lengths / (1 - rng.random(len(ones), dtype))) > bar.astype(dtype)[:, None]
        leaf, row = np.divmod(np.flatnonzero(is_drawn), len(ones))
        hessians.add(at[leaf], tile.X[row], np.maximum(curvatures[leaf, row], bar[leaf] / lengths[row]))
    if gram_leaves is not None:
        return value, gradient, np.array([_gram(X, packed[leaf], basis, d) for leaf in gram_leaves]), claims
    return value, gradient, hessians.total() if draws else bends, claims


def _squared_lengths(X: Array, ones: Array) -> Array:
    """With each column standardised, so that a row with a rare value is a long one."""
    squares = X - ones @ X / len(ones)
    np.square(squares, out=squares)
    spread = ones @ squares / len(ones)
    lengths: Array = squares @ np.divide(1, spread, out=np.zeros_like(spread), where=spread > 1e-30) + 1
    return lengths


class _Hessians:
    """Sums of weighted outer products. Rows wait until there are enough for a quick product."""

    def __init__(self, n_leaves: int, d: int) -> None:
        self.sums = np.zeros((n_leaves, d, d))
        self._waiting: list[tuple[Array, Array]] = []
        self._n_cells = 0

    def add(self, leaves: Array, rows: Array, weights: Array) -> None:
        self._waiting.append((leaves, rows * np.sqrt(weights, dtype=np.float64)[:, None]))
        self._n_cells += rows.size
        if self._n_cells > _WAITING_CELLS:
            self.total()

    def total(self) -> Array:
        if self._waiting:
            leaves, rows = map(np.concatenate, zip(*self._waiting, strict=True))
            order = np.argsort(leaves, kind="stable")
            distinct, starts = np.unique(leaves[order], return_index=True)
            for leaf, own in zip(distinct, np.split(order, starts[1:]), strict=False):
                self.sums[leaf] += (its_rows := rows[own]).T @ its_rows
        self._waiting, self._n_cells = [], 0
        return self.sums


def _gram(X: Any, leaf: _Packed, basis: Basis, d: int) -> Array:
    """Xᵀ diag(weight) X, which is the Hessian of a squared loss everywhere."""
    gram = np.zeros((d, d))
    for tile in tiles_of(X, _grouped([leaf], X), basis, np.float64):
        rows = tile.X if tile.weights is None else tile.X * np.sqrt(tile.weights.T)
        gram += rows.T @ rows
    return gram


def _added(results: list[tuple[Array, ...]]) -> tuple[Array, ...]:
    return tuple(functools.reduce(np.add, parts) for parts in zip(*results, strict=True))
