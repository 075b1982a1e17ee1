from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from redcomp.plugin import (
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

from ._outputs import output_problem, per_output_guarantee, values_seen
from .kind import Multioutput


@dataclass(frozen=True)
class Relevance(Stage):
    """One multiclass problem per output, each decided by its own model."""

    name, source, target, primary = "relevance", "multioutput", "multiclass", False
    gives = ()

    @hookimpl
    def transform_data(self, problem: Problem, state: State) -> Iterator[Problem]:
        for output, values in enumerate(state.setdefault("values", values_seen(problem))):
            yield output_problem(problem, output, values)

    @hookimpl
    def transform_prediction(self, predictions: Predictions, state: State) -> Prediction:
        pairs = zip(state["values"], predictions.labels.T, strict=True)
        return Prediction(labels=np.column_stack([values[chosen] for values, chosen in pairs]))

    @hookimpl
    def guarantee(self, k: Number, kind: Multioutput, evidence: Evidence | None) -> Guarantee:
        return per_output_guarantee(k, evidence, adds_up=kind.loss == "hamming")
