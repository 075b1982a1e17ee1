import warnings
from dataclasses import dataclass
from typing import Literal

import numpy as np

from redcomp.plugin import (
    Array,
    Finding,
    Guarantee,
    Models,
    Prediction,
    Predictions,
    Problem,
    Rounds,
    Stage,
    State,
    Want,
    hookimpl,
)
from redcomp.plugin.kit.calibration import (
    EXCHANGEABLE,
    ROUNDING,
    conformal_limit,
    coverage_finding,
    fewest_to_cover,
    richest,
    set_aside,
)

from .._shared import Share
from .kind import Sets, covers


@dataclass(frozen=True)
class ConformalSets(Stage):
    """Answer every class that fits no worse than the true one did on most of the `calibration` rows.

    A class's misfit is 1 - its probability, or minus its score or margin if there are none. With
    `score=adaptive` it is the summed probability of the likelier classes. `per_class` covers each class.

    Sadinle, Lei and Wasserman (2019), Least ambiguous set-valued classifiers with bounded error levels;
    Romano, Sesia and Candès (2020), Classification with valid and adaptive coverage.
    """

    score: Literal["plain", "adaptive"] = "plain"
    per_class: bool = False
    calibration: Share = 0.2

    name, source, target = "conformal", "sets", "multiclass"
    gives = ("scores", "probabilities")

    @property
    def needs(self) -> Want:
        return "probabilities" if self.score == "adaptive" else "scores"

    @hookimpl
    def transform_data(self, problem: Problem, kind: Sets, state: State, replay: bool) -> Rounds:
        if replay:
            return (yield problem.derive())
        fewest = fewest_to_cover(kind.coverage)
        training, held = set_aside(problem, self.calibration, fewest, f"coverage={kind.coverage}")
        model = yield training
        misfits = self._misfits((yield model.ask(held, richest(model))))[np.arange(held.n_rows), held.y]
        parts = [misfits[rows] for rows in self._parts(held)]
        state["limits"] = np.array([conformal_limit(part, kind.coverage) for part in parts])
        state["counts"] = np.array([len(part) for part in parts])
        if rare := [name for name, n in zip(problem.classes, state["counts"], strict=False) if n < fewest]:
            others = f" and {len(rare) - 1:,} more have" if rare[1:] else " has"
            warnings.warn(
                f"the class {rare[0]!r}{others} fewer than the {fewest} calibration rows that "
                f"coverage={kind.coverage} takes, and so will be in every set; that takes about "
                f"{round(fewest * problem.n_rows / held.n_rows):,} rows of a class, or leave out per_class",
                stacklevel=2,
            )

    @hookimpl
    def transform_prediction(
        self, predictions: Predictions, models: Models, state: State, want: Want
    ) -> Prediction:
        values = predictions.get(richest(models[0]))[:, 0]
        return Prediction(
            self._misfits(values) <= state["limits"] + ROUNDING,
            values,
            values if want == "probabilities" else None,
        )

    @hookimpl
    def guarantee(self, kind: Sets) -> Guarantee:
        whose = ", whichever that is," if self.per_class else ""
        promise = f"a new row's set holds its class{whose} with a chance of at least {kind.coverage}"
        return Guarantee(mass=1, models=1, promise=f"{promise}, {EXCHANGEABLE}")

    @hookimpl
    def test_promise(self, problem: Problem, predictions: Predictions, kind: Sets, state: State) -> Finding:
        covered = covers(predictions.labels, problem.y)
        parts = zip(problem.classes, self._parts(problem), state["counts"], strict=False)
        found = {
            name: coverage_finding(covered[rows], n, kind.coverage) for name, rows, n in parts if rows.any()
        }
        if not found:
            return Finding("no row has a class that training saw", 0)
        name, (text, chance) = min(found.items(), key=lambda item: item[1].chance)
        return Finding(
            f"{text} in the worst class, {name!r}" if self.per_class else text, min(1, chance * len(found))
        )

    def _parts(self, problem: Problem) -> list[Array]:
        """The rows that share a limit."""
        if self.per_class:
            return [problem.y == c for c in range(problem.n_classes)]
        return [np.ones(problem.n_rows, bool)]

    def _misfits(self, values: Array) -> Array:
        if self.score == "plain":
            return -values
        order = np.argsort(-values, axis=1, kind="stable")
        ranked = np.take_along_axis(values, order, 1)
        return np.take_along_axis(ranked.cumsum(axis=1) - ranked, np.argsort(order, axis=1), 1)
