from dataclasses import dataclass

import numpy as np

from redcomp.plugin import Prediction, Predictions, Problem, Stage, State, Want, hookimpl

from ._sets import distinct_sets, label_sets, margins_of_labels, set_names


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
        class_of = {labels: c for c, labels in enumerate(label_sets(sets))}
        y = np.array([class_of.get(labels, -1) for labels in label_sets(problem.y)])
        if (y < 0).any():  # test rows whose set was never seen
            problem, y = problem.derive(rows=y >= 0), y[y >= 0]
        return problem.derive(y=y, classes=set_names(sets, problem.classes), name="label set")

    @hookimpl
    def transform_prediction(self, predictions: Predictions, state: State, want: Want) -> Prediction:
        sets = state["sets"]
        if want == "probabilities":
            return Prediction(probabilities=(predictions.probabilities[:, 0] @ sets).clip(0, 1))
        scores = margins_of_labels(predictions.scores[:, 0], sets) if want == "scores" else None
        return Prediction(labels=sets[predictions.labels[:, 0]].toarray(), scores=scores)
