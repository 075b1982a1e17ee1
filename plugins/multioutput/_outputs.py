"""What the stages that pose one problem for each output have in common."""

from __future__ import annotations

import numpy as np

from redcomp.plugin import Array, Bound, Evidence, Guarantee, Number, Problem, formula
from redcomp.plugin.kit.labels import codes
from redcomp.plugin.kit.multitarget import multiclass_problem


def values_seen(problem: Problem) -> list[Array]:
    return [np.unique(column) for column in problem.y.T]


def value_name(problem: Problem, output: int, value: int) -> str:
    return str(value if problem.details is None else problem.details[output][value])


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
