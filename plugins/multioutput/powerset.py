from dataclasses import dataclass

import numpy as np

from redcomp.plugin import (
    Array,
    Evidence,
    Guarantee,
    Prediction,
    Predictions,
    Problem,
    Stage,
    State,
    formula,
    hookimpl,
)
from redcomp.plugin.kit.multitarget import loss_on, multiclass_problem, powerset_guarantee

from .kind import Multioutput, value_name


@dataclass(frozen=True)
class Powerset(Stage):
    """One class for each combination of values seen, so that no other is ever predicted."""

    name, source, target, primary = "powerset", "multioutput", "multiclass", False
    gives = ()

    @hookimpl
    def transform_data(self, problem: Problem, state: State) -> Problem:
        combinations = state.setdefault("combinations", np.unique(problem.y, axis=0))
        classes = [" × ".join(value_name(problem, *cell) for cell in enumerate(row)) for row in combinations]
        return multiclass_problem(problem, _classes_of(problem.y, combinations), classes, "combination")

    @hookimpl
    def transform_prediction(self, predictions: Predictions, state: State) -> Prediction:
        return Prediction(labels=state["combinations"][predictions.labels[:, 0]])

    @hookimpl
    def guarantee(self, kind: Multioutput, evidence: Evidence | None) -> Guarantee:
        unseen = 0.0
        if evidence:
            unseen = loss_on(evidence, _classes_of(evidence.problem.y, evidence.state["combinations"]) < 0)
        return powerset_guarantee(kind.loss == "subset", formula("combinations"), unseen, "combinations")


def _classes_of(y: Array, combinations: Array) -> Array:
    """Each row's position among the combinations, or -1."""
    class_of = {tuple(row): c for c, row in enumerate(combinations.tolist())}
    return np.array([class_of.get(tuple(row), -1) for row in y.tolist()])
