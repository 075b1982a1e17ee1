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


@dataclass(frozen=True)
class Probing(Stage):
    """Asks whether the target is above each of `thresholds` values. A mistake costs the distance to it.

    Langford and Zadrozny (2005), Estimating class membership probabilities using classifier learners.
    """

    thresholds: Annotated[int, Range(1)] = 32

    name, source, target = "probing", "regression", "asymmetric"
    variants = ("thresholds=3",)
    adds = ("costs",)
    gives = ()

    @hookimpl
    def transform_data(self, problem: Problem, state: State, replay: bool) -> Iterator[Problem]:
        if not replay:
            state["levels"] = levels.place_levels(problem, self.thresholds)
        for t, width in levels.thresholds_of(state["levels"]):
            yield problem.derive(y=problem.y > t, cost=width * np.abs(problem.y - t), name=f"above {t:.6g}")

    @hookimpl
    def transform_prediction(self, predictions: Predictions, state: State) -> Prediction:
        return Prediction(labels=levels.add_levels(state["levels"], predictions.labels))

    @hookimpl
    def guarantee(self, evidence: Evidence | None) -> Guarantee:
        # Wrong cells of total width d cost at least d²/2, which they do when they lie next to the target.
        mass, rounded, worst = 1 / 2, 1 / self.thresholds**2, 1 / self.thresholds**2
        if evidence is not None:
            edges, y = evidence.state["levels"], evidence.problem.y
            span, beyond = float(np.ptp(edges)), levels.overshoot(edges, y)
            mass = span * (span / 2 + beyond)
            distances = levels.level_distances(edges, y)
            rounded = float(np.average(distances**2, weights=evidence.problem.importance))
            worst = max(np.diff(edges).max() / 2, beyond) ** 2
        error, regret = Bound(2 * mass, remainder=rounded), Bound(2 * mass, remainder=worst)
        return Guarantee(error, regret, mass=mass, models=self.thresholds, note=levels.IN_UNITS_OF_RANGE)
