"""What several folders of built-ins use, and the kit does not offer."""

from collections.abc import Iterable, Mapping
from typing import Annotated, Any, TypeAlias

import numpy as np

from redcomp.plugin import Array, Range

Metadata: TypeAlias = Mapping[str, Any]
Folds: TypeAlias = Iterable[tuple[Array, Array]]
Share: TypeAlias = Annotated[float, Range(0, 1, strict=True)]

FAINTEST = 1e-12  # a score of 0 means no, so this is the weakest score that takes a side


def softmax(scores: Array, slope: float = 1) -> Array:
    """Of each row, which may be traced."""
    gaps = scores - scores.max(axis=1, keepdims=True)
    masses = np.exp(gaps if slope == 1 else slope * gaps)
    shares: Array = masses / masses.sum(axis=1, keepdims=True)
    return shares


def ratio(top: Any, bottom: Any) -> Array:
    """0 where there is nothing to divide by."""
    return np.asarray(top / np.where(bottom > 0, bottom, np.inf))


def spelled(cell: Any) -> str:
    """1 and 1.0 are one name, since a gap turns a column of whole numbers into floats."""
    return str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell)
