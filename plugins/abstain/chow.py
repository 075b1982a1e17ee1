from dataclasses import dataclass

import numpy as np

from redcomp.plugin import Bound, Guarantee, Prediction, Predictions, Problem, hookimpl

from .kind import Abstain, ByCost


@dataclass(frozen=True)
class Chow(ByCost):
    """Answer the likeliest class if its probability is at least 1 - cost, and otherwise pass.

    Chow (1970), On optimum recognition error and reject tradeoff.
    """

    name, source, target, needs = "chow", "abstain", "multiclass", "probabilities"
    gives = ("scores", "probabilities")

    @hookimpl
    def transform_data(self, problem: Problem) -> Problem:
        return problem.derive()

    @hookimpl
    def transform_prediction(self, predictions: Predictions, problem: Problem, kind: Abstain) -> Prediction:
        p = predictions.probabilities[:, 0]
        labels = np.where(p.max(axis=1) >= 1 - kind.pass_cost, p.argmax(axis=1), problem.n_classes)
        return Prediction(labels, probabilities=p)

    @hookimpl
    def guarantee(self, kind: Abstain) -> Guarantee:
        # A wrong answer has a Brier loss of at least 1/2, and a pass one of more than the cost squared.
        error = Bound(max(2, 1 / kind.pass_cost), of="probabilities")
        return Guarantee(error, Bound(root=4, of="probabilities"), True, mass=1, models=1)
