"""What the learners share in answering for a graph."""

import math
from typing import Any

import numpy as np

from redcomp.plugin import Array, NotExportableError, Traced

from ._numeric import as_dense

_MOST_CELLS = 2**27
_CHUNK_CELLS, _FEWEST_CHUNK_ROWS = 2**18, 32
_MOST_MARKED_CELLS = 2**16


def mark_rows(X: Traced, table: Array) -> None:
    rows = table[:: max(1, min(len(table), table.size // _MOST_MARKED_CELLS))]
    X.mark(np.tile(np.arange(table.shape[1]), len(rows)), rows.ravel())


def dense_table(table: Any) -> Array:
    if math.prod(table.shape) > _MOST_CELLS:
        rows, columns = table.shape
        raise NotExportableError(f"a graph would hold {rows:,} training rows of {columns:,} columns in full")
    return np.asarray(as_dense(table), np.float64)


def chunk_rows(width: int) -> int:
    """So that work of this width for each row stays in the processor's cache, or at least in memory."""
    return max(1, _CHUNK_CELLS // width, min(_FEWEST_CHUNK_ROWS, 16 * _CHUNK_CELLS // width))


def squared_distances(X: Any, table: Array, factor: float = 1, part: slice = slice(None)) -> Any:
    """From each row to each in this part of the table, times the factor, by one product."""
    centre = table.mean(axis=0)  # an offset would cancel
    X, table = X - centre, table[part] - centre
    lengths = (X * X).sum(axis=1, keepdims=True)
    right = np.column_stack([-2 * table, (table * table).sum(axis=1), np.ones(len(table))])
    return np.hstack([X, np.ones_like(lengths), lengths]) @ (factor * right.T)


def by_probabilities(probabilities: Any, classes: Any, method: str) -> Any:
    """A classifier's answer, if its label is the likeliest. With several outputs, both are lists."""
    if method == "predict_proba":
        return probabilities
    if isinstance(probabilities, list):
        return np.column_stack(
            [by_probabilities(*each, method) for each in zip(probabilities, classes, strict=True)]
        )
    return probabilities.argmax(axis=1).look_up(classes)


def by_scores(scores: Any, offset: float, method: str) -> Any:
    """A detector's answer."""
    if method == "predict":
        return np.where(scores - offset >= 0, 1, -1)
    return scores if method == "score_samples" else scores - offset


def why_no_kernel(kernel: Any) -> str | None:
    is_known = kernel in ("rbf", "linear", "poly", "polynomial", "sigmoid")
    return None if is_known else f"a graph cannot hold the kernel {kernel!r}"
