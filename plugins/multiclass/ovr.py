from collections.abc import Iterator
from dataclasses import dataclass

from redcomp.plugin import Guarantee, Number, Prediction, Predictions, Problem, Stage, Want, hookimpl

from .._shared.scores import normalise


@dataclass(frozen=True)
class OneVsRest(Stage):
    """One binary problem per class: is it this class or not? The highest score wins."""

    name, source, target, needs = "ovr", "multiclass", "binary", "scores"
    aliases = ("oaa", "ova", "one_vs_rest", "one_vs_all", "one_against_all")
    gives = ("scores", "probabilities")

    @hookimpl
    def transform_data(self, problem: Problem) -> Iterator[Problem]:
        for c, name in enumerate(problem.classes):
            yield problem.derive(y=problem.y == c, name=f"{name} or not")

    @hookimpl
    def transform_prediction(self, predictions: Predictions, want: Want) -> Prediction:
        if want == "probabilities":
            return Prediction(probabilities=normalise(predictions.probabilities))
        return Prediction(scores=predictions.scores)

    @hookimpl
    def guarantee(self, k: Number) -> Guarantee:
        return Guarantee.linear(k, consistent=False, mass=k, models=k)
