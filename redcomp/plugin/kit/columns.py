"""Checks on one column of the user's targets."""

from typing import Any

import numpy as np

from .. import Array


def one_column(columns: Any, kind_name: str) -> tuple[Array, str]:
    """The cells of a file's only target column, and what messages call it."""
    if columns.shape[1] != 1:
        raise ValueError(f"{kind_name} takes one target column, but got {columns.shape[1]}")
    return columns.iloc[:, 0].to_numpy(dtype=object), f"the column {columns.columns[0]!r}"


def as_vector(values: Any, what: str, mend: str = "") -> Array:
    """One value for each row. A single column is flattened, with scikit-learn's warning if it is `y`."""
    from sklearn.utils import column_or_1d

    cells = np.asarray(values)
    if cells.ndim == 0 or cells.shape[1:] not in ((), (1,)):
        raise ValueError(
            f"{what} should be a 1d array with one value for each row, but has shape {cells.shape}{mend}"
        )
    return cells if cells.ndim == 1 else column_or_1d(cells, warn=what == "y")


def finite_numbers(values: Any, rule: str, what: str, row_names: Any = None, least: float = -np.inf) -> Array:
    """`rule` says, for the message, what the cells should hold."""
    import pandas as pd

    cells = as_vector(values, what)
    if cells.dtype.kind in "mM":
        raise ValueError(f"{what} holds dates or times; turn them into numbers in the unit that you want")
    if cells.dtype.kind == "c":
        raise ValueError(f"Complex data not supported: {rule}")
    numbers = pd.to_numeric(cells, errors="coerce").astype(np.float64)
    if (is_bad := ~np.isfinite(numbers) | (numbers < least)).any():
        row = int(is_bad.argmax())
        cell = cells[row : row + 1].tolist()[0]
        found = "a missing value (NaN)" if pd.isna(cell) is True or cell == "" else repr(cell)
        raise ValueError(
            f"{rule}, but {what} has {found} in row {row if row_names is None else row_names[row]}"
        )
    return cells.astype(np.float64)
