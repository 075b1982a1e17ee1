from collections.abc import Iterator
from dataclasses import dataclass
from typing import Annotated

import numpy as np

from redcomp.plugin import (
    Bound,
    Evidence,
    Guarantee,
    Prediction,
    Predictions,
    Problem,
    Range,
    Stage,
    State,
    hookimpl,
)
from redcomp.plugin.kit import levels

from .kind import Quantile


@dataclass(frozen=True)
class Quanting(Stage):
    """Asks whether the target is above each of `thresholds` values. A false no costs q, a false yes 1 - q.

    Langford, Oliveira and Zadrozny (2006), Predicting conditional quantiles via reduction to classification.
    """

    thresholds: Annotated[int, Range(1)] = 32

    name, source, target = "quanting", "quantile", "asymmetric"
    variants = ("thresholds=3",)
    adds = ("class_costs",)
    gives = ()

    @hookimpl
    def transform_data(
        self, problem: Problem, kind: Quantile, state: State, replay: bool
    ) -> Iterator[Problem]:
        if not replay:
            state["levels"] = levels.place_levels(problem, self.thresholds, fine_tails=True)
        for q in kind.shares:
            for t, width in levels.thresholds_of(state["levels"]):
                # All rows share the width, so no learner sees it: it weighs this problem against the others.
                cost = np.full(problem.n_rows, width / len(kind.shares))
                name = f"above {t:.6g} at q={q:g}"
                yield problem.derive(y=problem.y > t, cost=cost, class_costs=(1 - q, q), name=name)

    @hookimpl
    def transform_prediction(self, predictions: Predictions, kind: Quantile, state: State) -> Prediction:
        says_above = predictions.labels.reshape(-1, len(kind.shares), len(state["levels"]) - 1)
        return Prediction(labels=kind.uncross(levels.add_levels(state["levels"], says_above)))

    @hookimpl
    def guarantee(self, kind: Quantile, evidence: Evidence | None) -> Guarantee:
        span, rounded, worst = 1.0, 1 / self.thresholds, 1 / self.thresholds
        if evidence is not None:
            edges, y = evidence.state["levels"], evidence.problem.y
            span = float(np.ptp(edges))
            rounded = float(np.average(levels.level_distances(edges, y), weights=evidence.problem.importance))
            worst = np.diff(edges).max() / 2 + levels.overshoot(edges, y)
        first, *others = kind.shares
        slope = float(np.mean([max(q, 1 - q) for q in kind.shares]))
        return Guarantee(
            Bound(slope * span, remainder=slope * rounded),
            Bound(slope * span, remainder=worst),
            mass=slope * span,
            models=self.thresholds * len(kind.shares),
            facts={} if others else {"class_costs": (1 - first, first)},
            note=levels.IN_UNITS_OF_RANGE,
        )
