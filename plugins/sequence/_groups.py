"""Where each row stands in its sequence."""

from __future__ import annotations

import numpy as np

from redcomp.plugin import Array


def previous_rows(groups: Array) -> Array:
    """For each row, the one before it in its sequence, or -1."""
    order = np.argsort(groups, kind="stable")
    follows = groups[order[1:]] == groups[order[:-1]]
    previous = np.full(len(groups), -1)
    previous[order[1:][follows]] = order[:-1][follows]
    return previous


def rows_by_step(groups: Array) -> list[Array]:
    """The first row of every sequence, then the second of those that have one, and so on."""
    order = np.argsort(groups, kind="stable")
    step = np.arange(len(groups)) - np.searchsorted(groups[order], groups[order])
    return np.split(order[np.argsort(step, kind="stable")], np.cumsum(np.bincount(step))[:-1])
