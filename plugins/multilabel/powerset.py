from dataclasses import dataclass

import numpy as np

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
from redcomp.plugin.kit.bounds import powerset_guarantee

from ._sets import classes_of, count_sets, distinct_sets, label_margins, set_names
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
        y = classes_of(problem.y, sets)
        if (y < 0).any():  # test rows whose set was never seen
            problem, y = problem.derive(rows=y >= 0), y[y >= 0]
        return problem.derive(y=y, classes=set_names(sets, problem.classes), name="label set")

    @hookimpl
    def transform_prediction(self, predictions: Predictions, state: State, want: Want) -> Prediction:
        sets = state["sets"]
        if want == "probabilities":
            return Prediction(probabilities=(predictions.probabilities[:, 0] @ sets).clip(0, 1))
        scores = label_margins(predictions.scores[:, 0], sets) if want == "scores" else None
        return Prediction(labels=sets[predictions.labels[:, 0]].toarray(), scores=scores)

    @hookimpl
    def guarantee(self, k: Number, kind: Multilabel, evidence: Evidence | None) -> Guarantee:
        outside = 0.0
        if evidence:
            is_new = classes_of(evidence.problem.y, evidence.state["sets"]) < 0
            outside = np.average(evidence.row_losses * is_new, weights=evidence.problem.importance)
        return powerset_guarantee(kind.loss == "subset", count_sets(k), outside, "label sets")
