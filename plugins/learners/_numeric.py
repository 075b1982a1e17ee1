"""What fused learners share: X as numbers, and the check that a fused path covers every parameter."""

from typing import Any

import numpy as np
from scipy import sparse


def as_numeric(X: Any) -> Any:
    """X as a finite dense or CSR matrix, or the error that scikit-learn would give."""
    values = X.data if type(X) in (sparse.csr_array, sparse.csr_matrix) else X
    is_plain = type(values) is np.ndarray and X.ndim == 2 and values.dtype.char in "df"
    if is_plain and X.shape[1] and np.isfinite(values.sum()):
        return X  # the full check would take longer than answering one row
    from sklearn.utils import check_array

    return check_array(X, accept_sparse="csr", dtype=[np.float64, np.float32], input_name="X")


def as_dense(X: Any) -> Any:
    return X.toarray() if sparse.issparse(X) else X


def differs_only_in(estimator: Any, *covered: str) -> bool:
    """Whether every other parameter has its default, including any that a later scikit-learn adds."""
    defaults = type(estimator)().get_params()
    return all(
        type(value) is type(defaults[name]) and value == defaults[name]
        for name, value in estimator.get_params().items()
        if name not in covered
    )
