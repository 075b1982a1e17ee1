"""Arranges leaves on subsets of rows into rectangles: rows that the same leaves share."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from redcomp.plugin import Array, LeafData

# The cost rule, in units of one cell (a row in a leaf).
_GROUP_COST = 4000  # the calls made for a group, however small
_LONE_CELL_COST = 4  # a cell whose row is not shared, and so gets no matrix product


class Group(NamedTuple):
    """`targets` and `weights` have an entry for each of `leaves`, with a value for each of `rows`."""

    rows: Array | None
    leaves: Array
    targets: Sequence[Array] | Array
    weights: Sequence[Array | None] | Array | None


def group_leaves(leaves: Sequence[LeafData], n_rows: int) -> list[Group]:
    """The cheapest of three layouts: by shared rows, all rows with zero weights, or a group per leaf."""
    if all(leaf.rows is leaves[0].rows for leaf in leaves):
        return [_as_they_are(leaves, np.arange(len(leaves)))]
    rows_of = [np.arange(n_rows) if leaf.rows is None else leaf.rows for leaf in leaves]
    # Rows in the same leaves get the same sum of the leaves' random keys. A collision adds empty cells.
    keys = np.random.default_rng(0).integers(1, 2**62, len(leaves), dtype=np.uint64)
    signature = np.zeros(n_rows, dtype=np.uint64)
    for key, rows in zip(keys, rows_of, strict=True):
        signature[rows] += key
    used = np.flatnonzero(signature)
    distinct, group_of_used = np.unique(signature[used], return_inverse=True)
    n_cells = sum(map(len, rows_of))
    shared, masked = len(distinct) * _GROUP_COST + n_cells, _GROUP_COST + len(used) * len(leaves)
    groups = None
    if min(shared, masked) < len(leaves) * _GROUP_COST + n_cells * _LONE_CELL_COST:
        groups = _rectangles(leaves, rows_of, used, group_of_used if shared < masked else None, n_rows)
    return groups or [_as_they_are([leaf], np.array([index])) for index, leaf in enumerate(leaves)]


def _as_they_are(leaves: Sequence[LeafData], indices: Array) -> Group:
    weights = [leaf.weight for leaf in leaves]
    is_weighted = any(weight is not None for weight in weights)
    return Group(leaves[0].rows, indices, [leaf.y for leaf in leaves], weights if is_weighted else None)


def _rectangles(
    leaves: Sequence[LeafData], rows_of: list[Array], used: Array, group_of_used: Array | None, n_rows: int
) -> list[Group] | None:
    """None if a leaf holds one row twice with different targets, which one cell cannot express."""
    is_full = group_of_used is not None
    if group_of_used is None:
        group_of_used = np.zeros_like(used)
    order = np.argsort(group_of_used, kind="stable")
    sizes = np.bincount(group_of_used)
    first_rows = np.cumsum(sizes) - sizes
    group_of, place_of = np.zeros((2, n_rows), dtype=np.intp)
    group_of[used] = group_of_used
    place_of[used[order]] = np.arange(len(used)) - np.repeat(first_rows, sizes)

    is_member = np.zeros((len(leaves), len(sizes)), dtype=bool)
    for members, rows in zip(is_member, rows_of, strict=True):
        members[group_of.take(rows)] = True
    areas = is_member.sum(axis=0) * sizes
    starts = np.cumsum(areas) - areas

    # Where every cell is filled, as many cells as rows means that no row is repeated.
    is_unweighted = all(leaf.weight is None for leaf in leaves)
    is_plain = is_full and is_unweighted and areas.sum() == sum(map(len, rows_of))
    targets = np.zeros(areas.sum(), dtype=leaves[0].y.dtype)
    weights = np.zeros(0 if is_plain else areas.sum())
    next_cell = starts.copy()
    for leaf, members, rows in zip(leaves, is_member, rows_of, strict=True):
        cells = next_cell.take(group_of.take(rows)) + place_of.take(rows)
        targets[cells] = leaf.y
        next_cell += members * sizes
        if not is_plain:
            if (targets[cells] != leaf.y).any():
                return None
            np.add.at(weights, cells, 1.0 if leaf.weight is None else leaf.weight)

    def rectangle(flat: Array, g: int) -> Array:
        return flat[starts[g] : starts[g] + areas[g]].reshape(-1, sizes[g])

    return [
        Group(
            rows,
            np.flatnonzero(is_member[:, g]),
            rectangle(targets, g),
            None if is_plain else rectangle(weights, g),
        )
        for g, rows in enumerate(np.split(used[order], first_rows[1:]))
    ]
