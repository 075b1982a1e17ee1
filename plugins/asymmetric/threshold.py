from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from redcomp.plugin import (
    Bound,
    Evidence,
    Guarantee,
    Prediction,
    Predictions,
    Problem,
    Stage,
    formula,
    hookimpl,
)
from redcomp.plugin.kit.scores import untilt


@dataclass(frozen=True)
class Threshold(Stage):
    """Train without the class costs, and say yes where the probability makes that the cheaper answer.

    Elkan (2001), The foundations of cost-sensitive learning.
    """

    name, source, target, needs = "threshold", "asymmetric", "binary", "probabilities"
    expects = removes = ("class_costs",)
    gives = ("scores", "probabilities")

    @hookimpl
    def transform_data(self, problem: Problem) -> Problem:
        plain = problem.derive()
        plain.class_costs = None
        return plain

    @hookimpl
    def transform_prediction(self, predictions: Predictions, problem: Problem) -> Prediction:
        c0, c1 = problem.class_costs or (1, 1)
        # Swapping the costs applies the tilt, which passes 1/2 just where p passes c0/(c0 + c1).
        return Prediction(probabilities=untilt(predictions.probabilities[:, 0], (c1, c0)))

    @hookimpl
    def guarantee(self, facts: Mapping[str, Any], evidence: Evidence | None) -> Guarantee:
        c0, c1 = facts.get("class_costs") or (formula("c₀"), formula("c₁"))
        if evidence:
            c0, c1 = evidence.problem.class_costs or (1, 1)
        least, most = formula("min({}, {})", min, c0, c1), formula("max({}, {})", max, c0, c1)
        factor = ((c0 + c1) / least) ** 2
        return Guarantee(
            Bound(factor, of="probabilities"),
            Bound(root=factor, of="probabilities"),
            consistent=True,
            mass=1 / least,
            models=1,
            brier=Guarantee(Bound((most / least) ** 2, of="probabilities"), consistent=True, mass=1 / least),
        )
