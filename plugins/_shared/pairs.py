"""Decoding the answers of one model for each pair of classes."""

from __future__ import annotations

import functools
from typing import Any

import numpy as np
from scipy import sparse

from redcomp.plugin import Array, Predictions

from .scores import normalise, squash

_DENSE_UP_TO = 64  # classes; beyond, nearly all of a dense product would multiply zeros


@functools.lru_cache(maxsize=16)
def _sides(n_classes: int) -> tuple[Any, Any, Any]:
    """Pairs × classes tables that mark each pair's first class, its second, and their difference."""
    first, second = (
        sparse.eye_array(n_classes, format="csr")[side] for side in np.triu_indices(n_classes, 1)
    )
    tables = (first, second, second - first)
    return tuple(table.toarray() for table in tables) if n_classes <= _DENSE_UP_TO else tables


def wins(predictions: Predictions, n_classes: int) -> Array:
    """Each class's wins, plus a fraction from its summed scores. Yes means the pair's second class."""
    towards_second = _sides(n_classes)[2]
    margins = predictions.scores @ towards_second
    # If every answer were no, class c would win its games against the later classes.
    won = predictions.labels.astype(np.float64) @ towards_second + np.arange(n_classes)[::-1]
    result: Array = won + squash(margins)
    return result


def couple(second_given_pair: Array, n_classes: int) -> Array:
    """Class probabilities from pairwise ones (Price et al. 1995); exact for exact inputs."""
    first, second, _ = _sides(n_classes)
    s = second_given_pair.astype(np.float64).clip(1e-12, 1 - 1e-12)
    return normalise(1 / ((1 / s) @ second + (1 / (1 - s)) @ first - (n_classes - 2)))
