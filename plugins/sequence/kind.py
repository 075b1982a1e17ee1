from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from redcomp.plugin import Array, Features, Prediction, Problem, State, Survey
from redcomp.plugin.kit.classification import Classification
from redcomp.plugin.kit.groups import group_folds, grouped_view, number_groups
from redcomp.plugin.kit.labels import as_labels, check_alike, codes

from .._contenders import below, boosted
from .._review import ClassReview
from .._shared import Folds, Metadata
from ._chunks import are_bio, chunk_f1


@dataclass(frozen=True)
class Sequence(ClassReview, Classification):
    """A label for each row, where the rows of a group form a sequence in the order given.

    The groups come from `groups=`, or from the column of X that `group` gives by name or position, which
    is then no feature. Inside the stack `y` is as for multiclass, and `problem.groups` numbers the sequences.
    """

    group: int | str | None = None

    name = "sequence"
    defaults = ("dagger",)
    metadata = predict_metadata = nominal_metadata = ("groups",)
    column_parameters: ClassVar[Mapping[str, str]] = {"groups": "group"}

    def view(self, X: Any, metadata: Metadata) -> Features:
        features = grouped_view(X, metadata.get("groups"), self.group)
        if features.groups is None:
            raise ValueError(
                "sequence must know which rows belong together: pass groups= to fit, predict and score, "
                "or write sequence(group=COL) to read them from X; on the command line, give --group COL"
            )
        return features

    def contenders_for(self, survey: Survey) -> list[str]:
        learners = ["ovr -> linear_svm(C=0.1)", "ovr -> logistic(C=5)"]
        if not survey.is_sparse:
            learners.append(boosted(survey, survey.n_classes))
        # One round trains on the true history, and no history makes each step a problem of its own.
        stages = ("dagger(rounds=1)", "dagger(history=0)", "dagger(rounds=2)")
        return [line for stage in stages for line in below(stage, learners)]

    def search_losses(self, problem: Problem, answers: Prediction, metric: str) -> Array | None:
        return self.row_losses(problem, answers).astype(float) if metric == "accuracy" else None

    def metrics(
        self, y: Any, predicted: Prediction, encoding: State, weight: Array | None, metadata: Metadata
    ) -> dict[str, float]:
        from sklearn.metrics import accuracy_score

        labels, classes, groups = as_labels(y), encoding["classes"], number_groups(metadata["groups"])
        check_alike(labels, classes, "y")
        weight = np.ones(len(labels)) if weight is None else weight
        truth, chosen = codes(labels, classes), codes(predicted.labels, classes)
        is_right = np.bincount(groups, weight * (truth != chosen)) == 0
        mean_weight = np.bincount(groups, weight) / np.bincount(groups)
        results = {
            "accuracy": float(accuracy_score(truth, chosen, sample_weight=weight)),
            "sequence_accuracy": float(np.average(is_right, weights=mean_weight)),
        }
        if are_bio(classes):
            results["chunk_f1"] = chunk_f1(labels, predicted.labels, groups, weight)
        return results

    def folds(self, y: Any, metadata: Metadata, n_folds: int, seed: int) -> Folds:
        if metadata.get("groups") is None:
            raise ValueError("folds keep sequences whole, so they need groups= or --group COL")
        groups = number_groups(metadata["groups"])
        return group_folds(groups, np.bincount(groups), n_folds, seed)

    @property
    def loss_name(self) -> str:
        return "token error rate"

    def sample(self, rng: np.random.Generator, n_rows: int, k: int) -> tuple[Any, dict[str, Any]]:
        return super().sample(rng, n_rows, k)[0], {"groups": rng.integers(max(1, n_rows // 3), size=n_rows)}
