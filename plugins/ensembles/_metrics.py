"""Metrics of labels, from each class's weight of rows: those it got right, those given it, and its own.

The classes are the last axis, so one call scores many sets of counts. Ratios of 0 to 0 are 0.
"""

from collections.abc import Callable
from functools import partial

import numpy as np

from redcomp.plugin import Array

from .._shared import ratio

Metric = Callable[[Array, Array, Array], Array]


OF_POSITIVE: dict[str, Metric] = {
    "precision": lambda hits, said, actual: ratio(hits, said),
    "recall": lambda hits, said, actual: ratio(hits, actual),
    "f1": lambda hits, said, actual: ratio(2 * hits, said + actual),
    "jaccard": lambda hits, said, actual: ratio(hits, said + actual - hits),
}


def _of_last(rate: Metric, hits: Array, said: Array, actual: Array) -> Array:
    return rate(hits, said, actual)[..., -1]


def _macro(rate: Metric, hits: Array, said: Array, actual: Array) -> Array:
    return ratio(rate(hits, said, actual).sum(-1), (said + actual > 0).sum(-1))


def _weighted(rate: Metric, hits: Array, said: Array, actual: Array) -> Array:
    return ratio((rate(hits, said, actual) * actual).sum(-1), actual.sum(-1))


def _micro(rate: Metric, hits: Array, said: Array, actual: Array) -> Array:
    return rate(hits.sum(-1), said.sum(-1), actual.sum(-1))


def _balanced_accuracy(hits: Array, said: Array, actual: Array) -> Array:
    return ratio(ratio(hits, actual).sum(-1), (actual > 0).sum(-1))


def _kappa(hits: Array, said: Array, actual: Array) -> Array:
    n, chance = actual.sum(-1), (said * actual).sum(-1)
    return ratio(n * hits.sum(-1) - chance, n**2 - chance)


def _matthews(hits: Array, said: Array, actual: Array) -> Array:
    spreads = [(each.sum(-1) ** 2 - (each**2).sum(-1)).clip(0) for each in (said, actual)]
    return ratio(actual.sum(-1) * hits.sum(-1) - (said * actual).sum(-1), np.sqrt(spreads[0] * spreads[1]))


METRICS: dict[str, Metric] = {
    name + suffix: partial(average, rate)
    for name, rate in OF_POSITIVE.items()
    for suffix, average in {"": _of_last, "_macro": _macro, "_weighted": _weighted, "_micro": _micro}.items()
}
METRICS |= {
    "accuracy": METRICS["recall_micro"],
    "balanced_accuracy": _balanced_accuracy,
    "macro_f1": METRICS["f1_macro"],
    "micro_f1": METRICS["f1_micro"],
    **dict.fromkeys(["cohen_kappa", "kappa"], _kappa),
    **dict.fromkeys(["matthews_corrcoef", "mcc"], _matthews),
}
