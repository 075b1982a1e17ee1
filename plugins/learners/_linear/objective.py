"""The objectives of all leaves, evaluated together, a cache-sized tile of rows at a time."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, Literal, NamedTuple, Protocol

import numpy as np
from scipy import sparse

from redcomp.plugin import Array, affordable

from .basis import Basis, Spread
from .groups import Group
from .losses import HALF_SQUARED, Loss

_TILE_CELLS = 2**16
_FEWEST_TILE_ROWS = 1024
_CACHE_BYTES = 96 * 2**20  # tiles beyond this are rebuilt at each pass
_SCRATCH_BYTES = 2**24  # more than a tile's temporary arrays take
_CACHE_SHARE = 0.7  # of X's size: what may be spent, besides, on keeping their costliest parts
_FEWEST_FOR_PRODUCTS = 4  # leaves; for fewer, a Hessian apiece is cheaper than the rows' outer products


class Evaluation(NamedTuple):
    """One row for each leaf asked. `curvature` holds Hessians, or else the loss's summed curvature."""

    value: Array
    gradient: Array
    curvature: Array


class _Parts(NamedTuple):
    """A tile's features in the solver's basis, and its targets, packed into bits if they are classes."""

    X: Any
    targets: Array

    @classmethod
    def gather(cls, group: Group, span: slice, X: Any, basis: Basis, dtype: Any) -> _Parts:
        rows = basis.rows(X[span] if group.rows is None else X[group.rows[span]], dtype)
        targets = _stacked(group.targets, span, rows.shape[0])
        return cls(rows, np.packbits(targets, axis=1) if targets.dtype == bool else targets.astype(dtype))


class _Tile:
    """Some rows of a group. Its arrays have a row for each leaf, except `X`."""

    def __init__(self, group: Group, span: slice, parts: _Parts) -> None:
        self.leaves, self.X, dtype = group.leaves, parts.X, parts.X.dtype
        # A sparse product comes out with its leaves side by side, so keep all the arrays that way.
        self._order: Literal["C", "F"] = "F" if sparse.issparse(self.X) else "C"
        targets = parts.targets
        if targets.dtype == np.uint8:
            targets = 2 * np.unpackbits(targets, axis=1, count=self.X.shape[0]).view(np.int8) - 1
        self.targets = targets.astype(dtype, order=self._order)
        self.weights = None
        if group.weights is not None:
            self.weights = _stacked(group.weights, span, self.X.shape[0]).astype(dtype, order=self._order)
        self.products: Array | None = None

    def n_bytes(self, n_products: int) -> int:
        """With the products that a later pass may add."""
        n_products *= len(self.leaves) >= _FEWEST_FOR_PRODUCTS
        return _n_bytes(self.X, self.targets, self.weights) + int(n_products * self.targets[0].nbytes)

    def keep(self, wanted: Array) -> None:
        def kept(cells: Array) -> Array:
            return cells.T.compress(wanted, axis=1).T if self._order == "F" else cells[wanted]

        self.leaves, self.targets = self.leaves[wanted], kept(self.targets)
        self.weights = None if self.weights is None else kept(self.weights)

    def terms(self, loss: Loss, theta: Array) -> tuple[Array, Array, Array]:
        """The weighted loss, slope and curvature of each cell."""
        terms = loss.terms(theta @ self.X.T, self.targets)
        if self.weights is not None:
            for cells in terms:
                cells *= self.weights
        return terms

    def hessians(self, curvature: Array, upper: tuple[Array, Array]) -> Array:
        """The upper triangle of each leaf's Xᵀ diag(curvature) X."""
        if self.products is None:
            if len(curvature) < _FEWEST_FOR_PRODUCTS:
                full: Array = (self.X.T * curvature[:, None, :]) @ self.X
                return full[:, upper[0], upper[1]]
            columns = np.ascontiguousarray(self.X.T)
            self.products = np.empty((len(upper[0]), columns.shape[1]), dtype=columns.dtype)
            start = 0
            for i, column in enumerate(columns):
                np.multiply(column, columns[i:], out=self.products[start : start + len(columns) - i])
                start += len(columns) - i
        triangles: Array = (self.products @ curvature.T).T
        return triangles


def tiles_of(X: Any, groups: list[Group], basis: Basis, dtype: Any) -> Iterator[_Tile]:
    """For one pass, which keeps nothing."""
    for group in groups:
        for span in _spans(group, X, basis):
            yield _Tile(group, span, _Parts.gather(group, span, X, basis, dtype))


class Evaluable(Protocol):
    """What descent needs of an objective."""

    basis: Basis
    loss: Loss
    n_leaves: int
    dtype: Any
    precision: Any
    """Of each row's loss."""

    def evaluate(self, leaves: Array, theta: Array, *, hessians: bool) -> Evaluation: ...


class Objective:
    """For each leaf, strength × Σ weight × loss + ½ θᵀ diag(penalty) θ. Leaves may drop out, never return."""

    def __init__(
        self,
        X: Any,
        groups: list[Group],
        n_leaves: int,
        basis: Basis,
        loss: Loss,
        strength: float,
        dtype: Any,
        spread: Spread,
    ) -> None:
        self.basis, self.loss, self.n_leaves, self.dtype = basis, loss, n_leaves, dtype
        self.precision = dtype
        self._X, self._strength, self._spread = X, strength, spread
        self._spans = [(group, span) for group in groups for span in _spans(group, X, basis)]
        self._cache: dict[int, _Tile] = {}
        self._parts: dict[int, _Parts] = {}
        self._room_for_tiles, self._room_for_parts = affordable(_CACHE_BYTES), _CACHE_SHARE * _n_bytes(X)
        # glibc keeps freed memory up to twice the largest block yet freed. Without this one, it may give
        # each tile's arrays back to the system, and fetching them again takes longer than the arithmetic.
        np.empty(_SCRATCH_BYTES, dtype=np.uint8)

    def evaluate(self, leaves: Array, theta: Array, *, hessians: bool) -> Evaluation:
        n_leaves, d = theta.shape
        place = np.full(self.n_leaves, -1)
        place[leaves] = np.arange(n_leaves)
        upper = np.triu_indices(d if hessians else 0)
        value, gradient = np.zeros(n_leaves), np.zeros_like(theta)
        curvatures = np.zeros((n_leaves, len(upper[0])) if hessians else n_leaves)
        working = np.asfortranarray(theta) if self.basis.is_sparse else theta
        is_even = self.loss == HALF_SQUARED or not theta.any()  # every cell then curves alike

        def visit(number: int) -> tuple[Any, ...] | None:
            (group, span), tile, parts = self._spans[number], self._cache.get(number), None
            at: Any = place[tile.leaves if tile else group.leaves]
            wanted = at >= 0
            if not (n_wanted := np.count_nonzero(wanted)):
                return None
            if tile is None:
                parts = self._parts.get(number) or _Parts.gather(group, span, self._X, self.basis, self.dtype)
                tile = _Tile(group, span, parts)
            if n_wanted < len(at):
                tile.keep(wanted)
            at = slice(None) if n_wanted == n_leaves else at[wanted]
            loss, slope, curvature = tile.terms(self.loss, working[at])
            ones = np.ones(loss.shape[1], dtype=self.dtype)
            if hessians and is_even and tile.weights is None:
                bends = curvature[0, 0] * (tile.X.T @ tile.X)[upper]
            else:
                bends = tile.hessians(curvature, upper) if hessians else curvature @ ones
            if parts is not None and number not in self._parts:
                self._remember(number, tile, parts, len(upper[0]))
            return at, loss @ ones, slope @ tile.X, bends

        for at, *sums in filter(None, self._spread(visit, range(len(self._spans)))):
            value[at] += sums[0]
            gradient[at] += sums[1]
            curvatures[at] += sums[2]
        curvatures *= self._strength
        gradient *= self._strength
        return Evaluation(
            *penalised(self._strength * value, gradient, theta, self.basis.penalty.astype(self.dtype)),
            _symmetric(curvatures, upper, self.basis.penalty) if hessians else curvatures,
        )

    def _remember(self, number: int, tile: _Tile, parts: _Parts, n_products: int) -> None:
        if self._room_for_tiles > 0:
            self._cache[number] = tile
            self._room_for_tiles -= tile.n_bytes(n_products)
        elif self._room_for_parts > 0:
            self._parts[number] = parts
            self._room_for_parts -= _n_bytes(*parts)


def penalised(value: Array, gradient: Array, theta: Array, penalty: Array) -> tuple[Array, Array]:
    """With ½ θᵀ diag(penalty) θ added. It writes to `gradient`."""
    pull = theta * penalty
    gradient += pull
    return value + np.vecdot(pull, theta) / 2, gradient


def _n_bytes(*arrays: Any) -> int:
    return sum(2 * a.data.nbytes if sparse.issparse(a) else a.nbytes for a in arrays if a is not None)


def _spans(group: Group, X: Any, basis: Basis) -> list[slice]:
    n_rows = X.shape[0] if group.rows is None else len(group.rows)
    size = max(_FEWEST_TILE_ROWS, min(_TILE_CELLS // len(group.leaves), 4096))
    if basis.is_sparse:
        # Each tile adds a dense gradient, so it should hold many more entries than X has columns.
        size = max(size, min(256 * X.shape[1] * X.shape[0] // max(X.nnz, 1), 2**22 // len(group.leaves)))
    size = -(-n_rows // -(-n_rows // size))
    return [slice(start, start + size) for start in range(0, n_rows, size)]


def _stacked(per_leaf: Any, span: slice, n_rows: int) -> Array:
    if isinstance(per_leaf, np.ndarray):
        return per_leaf[:, span]
    return np.array([np.ones(n_rows) if values is None else values[span] for values in per_leaf])


def _symmetric(triangles: Array, upper: tuple[Array, Array], diagonal: Array) -> Array:
    index = np.empty((len(diagonal),) * 2, dtype=np.intp)
    index[upper] = index[upper[::-1]] = np.arange(len(upper[0]))
    triangles[:, index.diagonal()] += diagonal
    return triangles.take(index, axis=1)
