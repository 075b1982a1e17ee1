from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from redcomp.plugin import (
    Bound,
    Evidence,
    Guarantee,
    Number,
    Prediction,
    Predictions,
    Problem,
    Stage,
    State,
    hookimpl,
)

_BITS = 32


@dataclass(frozen=True)
class CostSensitiveOneAgainstAll(Stage):
    """One regression per class, on what it costs beyond the row's cheapest. The lowest estimate decides.

    Targets count in units of the training rows' mean range of costs, so neither the unit of the costs nor a
    sum that all classes of a row share reaches the learner.

    Tu and Lin (2010), One-sided support vector regression for multiclass cost-sensitive classification.
    """

    name, source, target = "csoaa", "costsensitive", "regression"

    @hookimpl
    def transform_data(self, problem: Problem, state: State, replay: bool) -> Iterator[Problem]:
        excess = np.subtract(problem.y, problem.y.min(axis=1, keepdims=True), dtype=np.float64)
        if not replay:
            state["unit"] = float(np.average(excess.max(axis=1), weights=problem.importance)) or 1.0
        for name, column in zip(problem.classes, excess.T, strict=True):
            # Another unit leaves other rounding errors, enough to flip a tree's ties. Drop those bits.
            mantissa, exponent = np.frexp(column / state["unit"])
            yield problem.derive(y=np.ldexp(np.round(mantissa * 2.0**_BITS), exponent - _BITS), name=name)

    @hookimpl
    def transform_prediction(self, predictions: Predictions) -> Prediction:
        return Prediction(scores=-predictions.labels)

    @hookimpl
    def guarantee(self, k: Number, evidence: Evidence | None) -> Guarantee:
        unit = 1 if evidence is None else evidence.state["unit"]  # a mean range is at most the widest
        bound = Bound(root=2 * k * unit**2)
        return Guarantee(bound, bound, consistent=True, mass=k, models=k)
