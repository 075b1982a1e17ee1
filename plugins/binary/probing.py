from collections.abc import Iterator
from dataclasses import dataclass
from typing import Annotated

from redcomp.plugin import Bound, Guarantee, Prediction, Predictions, Problem, Range, Stage, hookimpl


@dataclass(frozen=True)
class ProbingForProbabilities(Stage):
    """Makes probabilities from answers of yes or no: the share of `thresholds` odds at which yes is chosen.

    Langford and Zadrozny (2005), Estimating class membership probabilities using classifier learners.
    """

    thresholds: Annotated[int, Range(1)] = 25

    name, source, target, primary = "probing", "binary", "asymmetric", False
    variants = ("thresholds=4",)
    adds = ("class_costs",)
    makes = ("probabilities",)

    @hookimpl
    def transform_data(self, problem: Problem) -> Iterator[Problem]:
        n = self.thresholds
        for t in ((i + 0.5) / n for i in range(n)):
            yield problem.derive(y=problem.y, class_costs=(t / n, (1 - t) / n), name=f"likelier than {t:.3g}")

    @hookimpl
    def transform_prediction(self, predictions: Predictions) -> Prediction:
        return Prediction(probabilities=predictions.labels.mean(axis=1))

    @hookimpl
    def guarantee(self) -> Guarantee:
        n = self.thresholds
        brier = Guarantee(Bound(1), Bound(1, remainder=1 / (4 * n**2)), mass=1 / 2)
        # A wrong label has a Brier loss of at least 1/4. Only an odd grid has a threshold at 1/2.
        regret, consistent = Bound(root=4, under_root=1 / n**2), True if n % 2 else None
        return Guarantee(Bound(4), regret, consistent, mass=1 / 2, models=n, brier=brier)
