from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Annotated, Any, Literal

import numpy as np
from scipy import sparse

from redcomp.plugin import (
    Array,
    Bound,
    Evidence,
    Guarantee,
    Kind,
    Prediction,
    Predictions,
    Problem,
    Range,
    Rounds,
    Stage,
    State,
    Want,
    hookimpl,
)
from redcomp.plugin.kit.scores import normalise, one_hot

from ._curves import apply_curve, fit_curve
from ._held_out import held_out_by_strata


@dataclass(frozen=True)
class Calibrate(Stage):
    """Turn scores into probabilities, by a curve for each class fitted to held-out scores from `folds` folds.

    Where the problem has costs, the label is the cheapest under those probabilities. Otherwise labels and
    scores stay those of one model trained on all rows, so the likeliest class can differ from the label.

    Platt (1999), Probabilistic outputs for support vector machines; Zadrozny and Elkan (2002), Transforming
    classifier scores into accurate multiclass probability estimates.
    """

    method: Literal["sigmoid", "isotonic"] = "sigmoid"
    folds: Annotated[int, Range(2)] = 5

    name, source, target, needs = "calibrate", "any", "same", "scores"
    makes = ("probabilities",)
    state_version = 2

    def upgrade(self, state: State, version: int) -> State:
        return state | {"decides": False}

    @classmethod
    def accepts(cls, kind: type[Kind]) -> bool:
        return kind.name in ("binary", "multiclass", "multilabel")

    @hookimpl
    def transform_data(self, problem: Problem, kind: Kind, state: State, replay: bool) -> Rounds:
        yield problem.derive()
        if replay:
            return
        truth = _indicators(problem, kind)
        scores = np.zeros(truth.shape)
        if problem.n_rows > 1:
            strata = truth @ np.arange(1, truth.shape[1] + 1)
            scores = yield from held_out_by_strata(problem, strata, self.folds, "scores")
        mean_cost = 1 if problem.cost is None else np.average(problem.cost, weights=problem.weight)
        weight = problem.importance / mean_cost
        columns = zip(scores.T, truth.T, strict=True)
        state["curves"] = [fit_curve(self.method, score, is_yes, weight) for score, is_yes in columns]
        state["decides"] = problem.cost is not None  # the costs tilt the curves, so likeliest is cheapest

    @hookimpl
    def transform_prediction(
        self, predictions: Predictions, kind: Kind, state: State, want: Want
    ) -> Prediction:
        if want != "probabilities" and not state["decides"]:
            scores = predictions.scores[:, 0] if want == "scores" else None
            return Prediction(predictions.labels[:, 0], scores)
        scores = predictions.scores[:, 0]
        columns = zip(state["curves"], scores.reshape(len(scores), -1).T, strict=True)
        p = np.column_stack([apply_curve(self.method, curve, score) for curve, score in columns])
        p = normalise(p) if kind.name == "multiclass" else p.reshape(scores.shape)
        return Prediction(probabilities=p)

    @hookimpl
    def guarantee(self, kind: Kind, facts: Mapping[str, Any], evidence: Evidence | None) -> Guarantee:
        claims = Guarantee.linear(1, consistent=True, mass=1, models=self.folds + 1, asked=1, relays=True)
        if not (evidence.state["decides"] if evidence else facts.get("carries")):
            return claims
        note = "under costs it may overturn the labels below, so only an audit states its bound"
        error = evidence and Bound(1, remainder=self._overturned(kind, evidence))
        return replace(claims, error=error, regret=None, consistent=None, note=note)

    def _overturned(self, kind: Kind, evidence: Evidence) -> float:
        """The share of the mass on which its label is not that of the model below, or of its scores."""
        problem, below = evidence.problem, evidence.predictions
        own = self.transform_prediction(below, kind, evidence.state, "labels")
        scored = Prediction(scores=below.scores[:, 0])
        for prediction in (own, scored):
            kind.complete(prediction, "labels", problem.n_classes)
        differs = (own.labels != scored.labels) | (own.labels != below.labels[:, 0])
        return float(np.average(differs.reshape(problem.n_rows, -1).any(axis=1), weights=problem.importance))


def _indicators(problem: Problem, kind: Kind) -> Array:
    """A column of yes or no for each column of scores."""
    if sparse.issparse(problem.y):
        return np.asarray(problem.y.toarray())
    return one_hot(problem.y, problem.n_classes) if kind.name == "multiclass" else problem.y[:, None]
