from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from redcomp.plugin import (
    Array,
    Bound,
    Evidence,
    Guarantee,
    Number,
    Prediction,
    Predictions,
    Problem,
    Stage,
    State,
    formula,
    hookimpl,
)
from redcomp.plugin.kit.labels import codes
from redcomp.plugin.kit.multitarget import multiclass_problem

from .kind import Multioutput, value_name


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


def values_seen(problem: Problem) -> list[Array]:
    return [np.unique(column) for column in problem.y.T]


def output_problem(problem: Problem, output: int, values: Array) -> Problem:
    """Which of `values` does the output take? Test rows with any other are left out."""
    classes = [value_name(problem, output, value) for value in values]
    return multiclass_problem(problem, codes(problem.y[:, output], values), classes, problem.classes[output])


def per_output_guarantee(k: Number, evidence: Evidence | None, *, adds_up: bool) -> Guarantee:
    """Either the loss `adds_up` over the outputs' own errors, or one wrong output can spoil a whole row."""
    unseen = 0.0
    if evidence:
        pairs = zip(evidence.problem.y.T, evidence.state["values"], strict=True)
        is_new = np.column_stack([~np.isin(column, values) for column, values in pairs])
        lost = is_new.mean(axis=1) if adds_up else is_new.any(axis=1) * evidence.row_losses
        unseen = np.average(lost, weights=evidence.problem.importance)
    return Guarantee(
        Bound(1 if adds_up else k, remainder=unseen),
        Bound(1) if adds_up else None,
        consistent=adds_up,
        mass=k,
        models=k,
        classes=formula("c"),
        note="it covers only values seen in training, and takes every output to have c of them",
    )
