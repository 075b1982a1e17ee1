from collections.abc import Iterator
from dataclasses import dataclass

from redcomp.plugin import Guarantee, Number, Prediction, Predictions, Problem, Stage, Want, hookimpl

from .._shared.scores import normalise, untilt


def _class_costs(k: int) -> tuple[float, float]:
    return k / 2, k - 1


@dataclass(frozen=True)
class WeightedOneAgainstAll(Stage):
    """One problem per class, in which a false yes costs k/2 and a false no costs k-1.

    Beygelzimer, Langford and Zadrozny (2005), Weighted one-against-all.
    """

    name, source, target, needs = "woa", "multiclass", "asymmetric", "scores"
    aliases = ("weighted_one_against_all",)
    adds = ("class_costs",)
    gives = ("scores", "probabilities")

    @hookimpl
    def transform_data(self, problem: Problem) -> Iterator[Problem]:
        costs = _class_costs(problem.n_classes)
        for c, name in enumerate(problem.classes):
            yield problem.derive(y=problem.y == c, class_costs=costs, name=f"{name} or not")

    @hookimpl
    def transform_prediction(self, predictions: Predictions, problem: Problem, want: Want) -> Prediction:
        if want == "probabilities":
            true = untilt(predictions.probabilities, _class_costs(problem.n_classes))
            return Prediction(probabilities=normalise(true))
        return Prediction(scores=predictions.scores)

    @hookimpl
    def guarantee(self, k: Number) -> Guarantee:
        mass, facts = (k - 1) * (k + 2) / 2, {"class_costs": _class_costs(k)}
        return Guarantee.linear(2 / k * mass, consistent=False, mass=mass, models=k, facts=facts)
