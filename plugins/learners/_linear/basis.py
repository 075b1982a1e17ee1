"""Coordinates, computed once from the shared X, in which every leaf's problem is well conditioned."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy import linalg, sparse

from redcomp.plugin import Array

from .._numeric import as_dense

_MOST_WHITENED = 600  # features; whitening costs their square for each row
_CHUNK_CELLS = 2**17


class Basis:
    """Rows of X, with a last column for the intercept, as the solver sees them.

    `penalty` is the diagonal of the regulariser and `spread` that of the mean of x xᵀ, both in these
    coordinates, and the latter about `centre`, which is None where rows are centred already.
    """

    penalty: Array
    spread: Array
    centre: Array | None = None
    is_sparse = False

    def rows(self, X: Any, dtype: Any) -> Any:
        raise NotImplementedError

    def original(self, theta: Array) -> Array:
        """Each leaf's coefficients, and its intercept in the last column."""
        raise NotImplementedError


def choose_basis(
    X: Any, rows: Array | None, intercept_penalty: float | None, curvature: float, is_narrow: bool
) -> Basis:
    """`intercept_penalty` is None for no intercept; `curvature` is a typical leaf's, summed over its rows."""
    if is_narrow or (not sparse.issparse(X) and X.shape[1] <= _MOST_WHITENED):
        return _Whitened(X, rows, intercept_penalty, curvature)
    return _Plain(X, rows, intercept_penalty)


class _Whitened(Basis):
    """The eigenvectors that make both the second moments of X and the regulariser diagonal."""

    def __init__(
        self, X: Array, rows: Array | None, intercept_penalty: float | None, curvature: float
    ) -> None:
        n_rows, d = X.shape[0] if rows is None else len(rows), X.shape[1]
        self._mean: Any = np.zeros(d)
        if intercept_penalty is not None:
            self._mean = (
                sum(as_dense(chunk).sum(axis=0, dtype=np.float64) for chunk in _chunks(X, rows)) / n_rows
            )
        moments, regulariser = np.zeros((d + 1, d + 1)), np.diag(np.append(np.ones(d), 0))
        for chunk in _chunks(X, rows):
            centred = as_dense(chunk) - self._mean
            moments[:d, :d] += centred.T @ centred / n_rows
        if intercept_penalty is None:
            regulariser[d, d] = 1
        else:
            moments[d, d] = 1
            intercept = np.append(-self._mean, 1)
            regulariser += intercept_penalty * np.outer(intercept, intercept)
        hessian = curvature * moments + regulariser
        if not np.isfinite(hessian).all():
            raise linalg.LinAlgError("the features overflow")
        # The jitter keeps collinear features factorable. It blunts the whitening, and changes no objective.
        _, self._axes = linalg.eigh(regulariser, hessian + 1e-12 * np.diag(hessian.diagonal()))
        self._axes *= np.sqrt(curvature)
        self._constant = self._axes[d] * moments[d, d]
        self._has_intercept = intercept_penalty is not None
        self.penalty = np.einsum("ij,ij->j", self._axes, regulariser @ self._axes).clip(0)
        self.spread = np.einsum("ij,ij->j", self._axes, moments @ self._axes).clip(1e-12)

    def rows(self, X: Any, dtype: Any) -> Any:
        whitened = (as_dense(X) - self._mean) @ self._axes[:-1]
        whitened += self._constant
        return whitened.astype(dtype, copy=False)

    def original(self, theta: Array) -> Array:
        weights: Array = theta @ self._axes.T
        weights[:, -1] = (weights[:, -1] - weights[:, :-1] @ self._mean) * self._has_intercept
        return weights


class _Plain(Basis):
    """The features as they are, for an X that is sparse or too wide to whiten."""

    def __init__(self, X: Any, rows: Array | None, intercept_penalty: float | None) -> None:
        n_rows, d = X.shape[0] if rows is None else len(rows), X.shape[1]
        mean, square = np.zeros((2, d))
        for chunk in _chunks(X, rows):
            chunk = chunk.astype(np.float64)
            mean += chunk.sum(axis=0) / n_rows
            square += (chunk * chunk).sum(axis=0) / n_rows
        self.is_sparse = sparse.issparse(X)
        self._constant = float(intercept_penalty is not None)
        self.centre = mean * self._constant
        self.penalty = np.append(np.ones(d), 1 if intercept_penalty is None else intercept_penalty)
        self.spread = np.append((square - self.centre**2).clip(1e-12 * square), 1)

    def rows(self, X: Any, dtype: Any) -> Any:
        constant = np.full((X.shape[0], 1), self._constant, dtype=dtype)
        if sparse.issparse(X):
            return sparse.hstack([X, sparse.csr_array(constant)], format="csr", dtype=dtype)
        return np.hstack([X, constant], dtype=dtype)

    def original(self, theta: Array) -> Array:
        return theta


def _chunks(X: Any, rows: Array | None) -> Iterator[Any]:
    n_rows = X.shape[0] if rows is None else len(rows)
    size = 2**16 if sparse.issparse(X) else max(1024, _CHUNK_CELLS // X.shape[1])
    for start in range(0, n_rows, size):
        yield X[start : start + size] if rows is None else X[rows[start : start + size]]
