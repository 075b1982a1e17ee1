from dataclasses import dataclass

from redcomp.plugin import (
    Evidence,
    Guarantee,
    Number,
    Prediction,
    Predictions,
    Problem,
    Stage,
    State,
    Want,
    hookimpl,
)
from redcomp.plugin.kit.multitarget import loss_on, multiclass_problem, powerset_guarantee

from ._sets import classes_of, count_sets, decode_sets, distinct_sets, set_names
from .kind import Multilabel


@dataclass(frozen=True)
class Powerset(Stage):
    """One class for each label set seen. A label's probability is the sum over the sets that hold it.

    Boutell, Luo, Shen and Brown (2004), Learning multi-label scene classification.
    """

    name, source, target = "powerset", "multilabel", "multiclass"
    aliases = ("label_powerset",)
    gives = ("scores", "probabilities")

    @hookimpl
    def transform_data(self, problem: Problem, state: State) -> Problem:
        sets = state.setdefault("sets", distinct_sets(problem.y))
        names = set_names(sets, problem.classes)
        return multiclass_problem(problem, classes_of(problem.y, sets), names, "label set")

    @hookimpl
    def transform_prediction(self, predictions: Predictions, state: State, want: Want) -> Prediction:
        if want == "probabilities":
            return Prediction(probabilities=(predictions.probabilities[:, 0] @ state["sets"]).clip(0, 1))
        return decode_sets(predictions, state["sets"], want)

    @hookimpl
    def guarantee(self, k: Number, kind: Multilabel, evidence: Evidence | None) -> Guarantee:
        unseen = 0.0
        if evidence:
            unseen = loss_on(evidence, classes_of(evidence.problem.y, evidence.state["sets"]) < 0)
        return powerset_guarantee(kind.loss == "subset", count_sets(k), unseen, "label sets")
