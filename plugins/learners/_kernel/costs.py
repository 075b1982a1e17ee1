"""When a kernel matrix is worth computing.

libsvm computes about one column of the kernel for each support vector, one pair at a time. A matrix has every
column, but comes from matrix products and serves all leaves with the same rows. Times are in nanoseconds per
cell, measured on generated classes of 300 to 6,000 rows with 4 to 1,024 entries each.
"""

from typing import Any

from scipy import sparse

from .kernels import entries_per_row

_MOST_BYTES = 2**29  # for one matrix; a worker holds one at a time
_FEWEST_ROWS = 200  # below this, the time goes on the calls themselves
_SOLVING = 20  # libsvm's time for a cell that it looks up
_MARGIN = 1.5
_WORK_PER_MATRIX = 4  # each task computes the matrix again, which may add a quarter to its time


def count_tasks(X: Any, n_rows: int, n_leaves: int, support_share: float) -> int:
    """How many tasks should fit these leaves, each from its own matrix. 0 if no matrix pays."""
    if n_rows < _FEWEST_ROWS or 8 * n_rows**2 > _MOST_BYTES:
        return 0
    width = entries_per_row(X)
    if sparse.issparse(X):
        by_libsvm, by_matrix = 20 + 11 * width, 20 + 0.8 * width
    else:
        by_libsvm, by_matrix = 20 + 0.25 * width, 20 + 0.05 * width
    reads_per_cell = n_leaves * support_share
    if reads_per_cell * by_libsvm < _MARGIN * by_matrix:
        return 0
    return max(1, min(n_leaves, int(reads_per_cell * _SOLVING / (_WORK_PER_MATRIX * by_matrix))))
