"""Losses of a leaf's output z. Each works in place on z, which holds one row per leaf."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.lib.introspect import opt_func_info

from redcomp.plugin import Array

_LARGEST_EXPONENT = 50  # beyond it exp overflows or turns subnormal in single precision, and changes nothing
# On most processors NumPy vectorises log but not log1p, which is then seven times slower.
_IS_LOG1P_QUICK = any(
    not target["current"].startswith("baseline")
    for target in opt_func_info("^log1p$", "float32").get("log1p", {}).values()
)


class Loss(NamedTuple):
    terms: Callable[[Array, Array], tuple[Array, Array, Array]]
    """From z and the targets (±1 for classes): the loss, its slope and its curvature, cell by cell."""
    peak_curvature: float
    is_smooth: bool = True


def _logistic(z: Array, y: Array) -> tuple[Array, Array, Array]:
    if not z.flat[:1].any() and not z.any():  # as every descent begins
        return z + z.dtype.type(np.log(2)), y / -2, z + 0.25
    other = -y
    against = np.multiply(z, other, out=z)
    odds = against.clip(-_LARGEST_EXPONENT, _LARGEST_EXPONENT)
    np.exp(odds, out=odds)
    total = odds + 1
    loss = np.maximum(np.log1p(odds) if _IS_LOG1P_QUICK else _log1p(odds, total), against, out=z)
    chance = np.divide(odds, total, out=odds)
    curvature = np.divide(chance, total, out=total)
    return loss, np.multiply(chance, other, out=chance), curvature


def _log1p(x: Array, total: Array) -> Array:
    """The logarithm of the rounded 1 + x, plus what the rounding lost."""
    lost = total - 1
    np.subtract(x, lost, out=lost)
    lost /= total
    lost += np.log(total)
    return lost


def _squared_hinge(z: Array, y: Array) -> tuple[Array, Array, Array]:
    residual = np.subtract(z, y, out=z)
    inside = (residual * y < 0).astype(z.dtype)
    residual *= inside
    return _half_square(residual), residual, inside


def _squared(z: Array, y: Array) -> tuple[Array, Array, Array]:
    residual = np.subtract(z, y, out=z)
    return _half_square(residual), residual, np.ones_like(z)


def _half_square(x: Array) -> Array:
    square: Array = np.square(x)
    square *= 0.5
    return square


LOGISTIC = Loss(_logistic, 0.25)
HALF_SQUARED_HINGE = Loss(_squared_hinge, 1.0, is_smooth=False)
HALF_SQUARED = Loss(_squared, 1.0)
