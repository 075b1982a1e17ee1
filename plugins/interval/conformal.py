from dataclasses import dataclass
from typing import Any

import numpy as np

from redcomp.plugin import (
    Array,
    Finding,
    Guarantee,
    Prediction,
    Predictions,
    Problem,
    Rounds,
    Stage,
    State,
    hookimpl,
)
from redcomp.plugin.kit.calibration import (
    EXCHANGEABLE,
    conformal_limit,
    coverage_finding,
    fewest_to_cover,
    set_aside,
)

from .._shared import Share
from .kind import Interval, overshoots


@dataclass(frozen=True)
class ConformalResiduals(Stage):
    """Widen a regression's estimate by a distance that covers most of the `calibration` rows.

    Lei and others (2018), Distribution-free predictive inference for regression.
    """

    calibration: Share = 0.2

    name, source, target, primary = "conformal", "interval", "regression", False
    gives = ()

    @hookimpl
    def transform_data(self, problem: Problem, kind: Interval, state: State, replay: bool) -> Rounds:
        if replay:
            return (yield self._problems(problem))
        fewest = fewest_to_cover(kind.coverage)
        training, held = set_aside(problem, self.calibration, fewest, f"coverage={kind.coverage}")
        models = yield self._problems(training)
        misfits = overshoots(held.y, self._ranges((yield models.ask(held))))
        state.update(limit=conformal_limit(misfits, kind.coverage), count=held.n_rows)

    @hookimpl
    def transform_prediction(self, predictions: Predictions, state: State) -> Prediction:
        ranges = self._ranges(predictions.labels) + np.array([-1, 1]) * state["limit"]
        is_crossed = ranges[:, :1] > ranges[:, 1:]  # it would be empty, so one point loses nothing
        return Prediction(np.where(is_crossed, ranges.mean(axis=1, keepdims=True), ranges))

    @hookimpl
    def guarantee(self, kind: Interval) -> Guarantee:
        promise = f"a new row's range holds its number with a chance of at least {kind.coverage}"
        n_models = 1 if self.target == "regression" else 2
        return Guarantee(mass=n_models, models=n_models, promise=f"{promise}, {EXCHANGEABLE}")

    @hookimpl
    def test_promise(
        self, problem: Problem, predictions: Predictions, kind: Interval, state: State
    ) -> Finding:
        return coverage_finding(overshoots(problem.y, predictions.labels) <= 0, state["count"], kind.coverage)

    def _problems(self, problem: Problem) -> list[Problem]:
        return [problem.derive()]

    def _ranges(self, answers: Array) -> Array:
        return answers.repeat(2, axis=1)


@dataclass(frozen=True)
class ConformalQuantiles(ConformalResiduals):
    """Widen or narrow the range between two quantiles, until it covers most of the `calibration` rows.

    Romano, Patterson and Candès (2019), Conformalized quantile regression.
    """

    target = "quantile"

    def target_parameters(self, kind: Interval) -> dict[str, Any]:  # type: ignore[override]
        return {"q": (1 + kind.coverage) / 2}

    def _problems(self, problem: Problem) -> list[Problem]:
        """The low quantile is minus the high one of minus y, so a learner needs only one q."""
        return [problem.derive(y=-problem.y, name="low"), problem.derive(name="high")]

    def _ranges(self, answers: Array) -> Array:
        return np.column_stack([-answers[:, 0], answers[:, 1]])
