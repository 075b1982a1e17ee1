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
    Rounds,
    Stage,
    State,
    hookimpl,
)
from redcomp.plugin.kit.scores import count_votes

from .._shared import softmax

_LEAST_ERROR = 1e-10  # keeps the vote of a perfect round finite


@dataclass(frozen=True)
class Boosting(Stage):
    """AdaBoost: each of up to `rounds` models finds the earlier ones' mistakes more costly.

    Freund and Schapire (1997), A decision-theoretic generalization of on-line learning.
    """

    rounds: Annotated[int, Range(1)] = 50

    name, source, target = "boosting", "binary", "asymmetric"
    aliases = ("adaboost",)
    adds = ("costs",)
    makes = ("probabilities",)

    @hookimpl
    def transform_data(self, problem: Problem, state: State, replay: bool) -> Rounds:
        alphas, k = state.setdefault("alphas", []), problem.n_classes
        exponent = np.zeros(problem.n_rows)
        for t in range(len(alphas) if replay else self.rounds):
            weak = problem.derive(y=problem.y, cost=np.exp(exponent - exponent.max()))
            model = yield weak
            wrong = (yield model.ask(problem)) != problem.y
            if not replay:
                error = np.average(wrong, weights=weak.importance)
                odds = (1 - error) * (k - 1) / max(error, _LEAST_ERROR)
                # A round no better than chance gets next to no say, which matters only if it is the first.
                alphas.append(float(np.log(max(odds, 1 + _LEAST_ERROR)) / 2))
                if error == 0 or odds <= 1 + _LEAST_ERROR:
                    return
            exponent += np.where(wrong, alphas[t], -alphas[t])

    @hookimpl
    def transform_prediction(self, predictions: Predictions, problem: Problem, state: State) -> Prediction:
        f = ((2 * predictions.labels - 1) * np.array(state["alphas"])).sum(axis=1)
        return Prediction(scores=f, probabilities=(1 + np.tanh(f)) / 2)

    @hookimpl
    def guarantee(self, evidence: Evidence | None) -> Guarantee:
        if evidence is None:
            note = "its error is at most a product over the rounds, which an audit works out"
            return Guarantee(models=self.rounds, note=note)
        alphas, errors = np.array(evidence.state["alphas"]), evidence.rates_below
        with np.errstate(over="ignore"):
            product = np.prod((1 - errors) * np.exp(-alphas) + errors * np.exp(alphas))
        return Guarantee(Bound(remainder=min(float(product), 1)))


@dataclass(frozen=True)
class MulticlassBoosting(Boosting):
    """SAMME, the same for any number of classes: a round has only to beat chance.

    Zhu, Zou, Rosset and Hastie (2009), Multi-class AdaBoost.
    """

    source, target, primary = "multiclass", "same", False

    @hookimpl
    def transform_prediction(self, predictions: Predictions, problem: Problem, state: State) -> Prediction:
        votes = count_votes(predictions.labels, problem.n_classes, np.array(state["alphas"]))
        return Prediction(scores=votes, probabilities=softmax(votes, 2))
