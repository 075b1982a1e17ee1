from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from redcomp.plugin import Array, Picture, Prediction, Predictions, Problem, State, Want

from .._shared import pictures
from .._shared.classification import Classification, classifier_tags, tag_as_classifier
from .._shared.labels import as_labels, codes, find_classes, names
from .._shared.scores import count_votes, normalise, one_hot


@dataclass(frozen=True)
class Multiclass(Classification):
    """One of several classes.

    `classes` declares those that the training rows may lack: they get a column in every output, and
    are never predicted. Inside the stack `y` and the labels are the numbers 0 to k-1.
    """

    name = "multiclass"
    contenders: ClassVar[tuple[str, ...]] = (
        "{ovr, ovo, ecoc, filter_tree} -> {logistic, svm(C=10)}",
        "ovo -> tree",
        "forest",
    )
    defaults: ClassVar[tuple[str, ...]] = ("ovr", "woa", "zero_one", "costing")

    def learn_encoding(self, y: Any, weight: Array | None) -> State:
        labels = as_labels(y)
        classes = find_classes(labels, self.classes)
        return {"classes": classes, "trained": np.flatnonzero(np.bincount(codes(labels, classes), weight))}

    def encode(self, problem: Problem, y: Any, encoding: State, metadata: Mapping[str, Any]) -> Problem:
        trained = encoding["classes"][encoding["trained"]]
        return problem.derive(y=codes(as_labels(y), trained), classes=names(trained))

    def decode(self, values: Any, want: Want, encoding: State) -> Any:
        classes, trained = encoding["classes"], encoding["trained"]
        if want == "labels":
            return classes[trained[values]]
        values = _widen(values, trained, len(classes), want)
        return values[:, 1] - values[:, 0] if want == "scores" and len(classes) == 2 else values

    def picture(self, problem: Problem, y: Any, ask: Callable[[Want], Array]) -> Picture | None:
        return pictures.confusion(problem, ask("labels"))

    def update_tags(self, tags: Any) -> None:
        tag_as_classifier(tags)

    def complete(self, prediction: Prediction, want: Want, n_classes: int) -> None:
        if prediction.scores is None:
            prediction.scores = prediction.probabilities
        if prediction.labels is None and prediction.scores is not None:
            prediction.labels = prediction.scores.argmax(axis=1)  # so a tie goes to the first class
        if prediction.labels is not None:
            prediction.labels = prediction.labels.astype(np.intp, copy=False)
            if want == "scores" and prediction.scores is None:
                prediction.scores = one_hot(prediction.labels, n_classes).astype(np.float64)

    def constant(self, problem: Problem) -> Prediction:
        shares = normalise(np.bincount(problem.y, problem.importance, problem.n_classes)[None])
        return Prediction(labels=shares.argmax(axis=1), scores=shares, probabilities=shares)

    def combine(self, predictions: Predictions, want: Want, n_classes: int) -> Prediction:
        if want == "probabilities":
            return Prediction(probabilities=predictions.probabilities.mean(axis=1))
        return Prediction(scores=normalise(count_votes(predictions.labels, n_classes)))

    @classmethod
    def solved_by(cls, estimator: Any) -> bool:
        tags = classifier_tags(estimator)
        return tags is not None and bool(tags.multi_class)

    def estimator_targets(self, y: Any) -> Any:
        return y.astype(np.intp, copy=False)

    def ask_estimator(self, estimator: Any, X: Any, want: Want, n_classes: int) -> Array:
        if want == "scores" and hasattr(estimator, "decision_function"):
            values = np.asarray(estimator.decision_function(X))
            if values.ndim == 1:
                values = np.column_stack([-values, values]) / 2
        elif want != "labels" and hasattr(estimator, "predict_proba"):
            values = np.asarray(estimator.predict_proba(X))
        else:
            labels = np.ravel(estimator.predict(X)).astype(np.intp)
            return labels if want == "labels" else one_hot(labels, n_classes).astype(np.float64)
        return _widen(values, estimator.classes_, n_classes, want)


def _widen(values: Array, known: Array, n_classes: int, want: Want) -> Array:
    """Add columns for the classes that a model never saw: probability 0, or a score below all others."""
    if len(known) == n_classes:
        return values
    wide = np.zeros((len(values), n_classes))
    if want == "scores":
        wide += values.min(axis=1, keepdims=True) - 1
    wide[:, known] = values
    return wide
