"""Losses of a leaf's output z. Each works in place on z, which holds one row per leaf."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from redcomp.plugin import Array

_LARGEST_EXPONENT = 50  # beyond it exp overflows or turns subnormal in single precision, and changes nothing


class Loss(NamedTuple):
    terms: Callable[[Array, Array], tuple[Array, Array, Array]]
    """From z and the targets (±1 for classes): the loss, its slope and its curvature, cell by cell."""
    peak_curvature: float
    is_smooth: bool = True


def _logistic(z: Array, y: Array) -> tuple[Array, Array, Array]:
    against = np.negative(np.multiply(z, y, out=z), out=z)
    odds = np.clip(against, -_LARGEST_EXPONENT, _LARGEST_EXPONENT)
    np.exp(odds, out=odds)
    loss = np.maximum(np.log1p(odds), against, out=z)
    total = odds + 1
    chance = np.divide(odds, total, out=odds)
    curvature = np.divide(chance, total, out=total)
    return loss, np.negative(np.multiply(chance, y, out=chance), out=chance), curvature


def _squared_hinge(z: Array, y: Array) -> tuple[Array, Array, Array]:
    residual = np.subtract(z, y, out=z)
    inside = (residual * y < 0).astype(z.dtype)
    residual *= inside
    return residual * residual / 2, residual, inside


def _squared(z: Array, y: Array) -> tuple[Array, Array, Array]:
    residual = np.subtract(z, y, out=z)
    return residual * residual / 2, residual, np.ones_like(z)


LOGISTIC = Loss(_logistic, 0.25)
HALF_SQUARED_HINGE = Loss(_squared_hinge, 1.0, is_smooth=False)
HALF_SQUARED = Loss(_squared, 1.0)
