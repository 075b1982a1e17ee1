"""What the kinds whose answer is one class have in common."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from redcomp.plugin import Array, Guarantee, Kind, Number, Prediction, Problem, State

from .bounds import plurality_guarantee
from .columns import one_column
from .labels import as_labels, check_alike, codes, distinct, like


def classifier_offers(estimator: Any) -> frozenset[str]:
    if hasattr(estimator, "predict_proba"):
        return frozenset({"labels", "scores", "probabilities"})
    return frozenset({"labels", "scores"} if hasattr(estimator, "decision_function") else {"labels"})


def classifier_tags(estimator: Any) -> Any:
    """scikit-learn's classifier tags, or None for any other estimator."""
    from sklearn.utils import ClassifierTags, get_tags

    tags = get_tags(estimator)
    return (tags.classifier_tags or ClassifierTags()) if tags.estimator_type == "classifier" else None


def tag_as_classifier(tags: Any, **abilities: bool) -> None:
    from sklearn.utils import ClassifierTags

    tags.estimator_type = "classifier"
    tags.classifier_tags = ClassifierTags(**abilities)
    tags.target_tags.required = True


def stratified_folds(strata: Array, n_folds: int, seed: int) -> list[tuple[Array, Array]]:
    """Deal each stratum's rows round the folds. Unlike StratifiedKFold, this takes any rare class."""
    if not 2 <= n_folds <= len(strata):
        raise ValueError(f"cannot split {len(strata)} rows into {n_folds} folds")
    order = np.lexsort((np.random.default_rng(seed).random(len(strata)), strata))
    fold = np.empty(len(strata), dtype=np.intp)
    fold[order] = np.arange(len(strata)) % n_folds
    return [(np.flatnonzero(fold != k), np.flatnonzero(fold == k)) for k in range(n_folds)]


@dataclass(frozen=True)
class Classification(Kind):
    """`encoding["classes"]` holds the user's classes, sorted, and `encoding["trained"]` the positions of
    those that the stack knows, in the order of its own codes."""

    classes: tuple[Any, ...] | None = None

    default_learner = "logistic"
    losses = ("log_loss", "mean_cost", "excess_cost")

    def attributes(self, encoding: State) -> dict[str, Any]:
        return {"classes_": encoding["classes"]}

    def declare(self, y: Any) -> dict[str, Any]:
        return {"classes": distinct(as_labels(y)).tolist()} if self.classes is None else {}

    def folds(
        self, y: Any, metadata: Mapping[str, Any], n_folds: int, seed: int
    ) -> Iterable[tuple[Array, Array]]:
        labels = as_labels(y)
        return stratified_folds(codes(labels, distinct(labels)), n_folds, seed)

    def read_targets(self, columns: Any) -> Any:
        return one_column(columns, self.name)[0]

    def metrics(
        self,
        y: Any,
        predicted: Prediction,
        encoding: State,
        weight: Array | None,
        metadata: Mapping[str, Any],
    ) -> dict[str, float]:
        labels, classes = as_labels(y), encoding["classes"]
        check_alike(labels, classes, "y")
        truth = codes(labels, classes)
        chosen = codes(predicted.labels, classes)
        weight = np.ones(len(labels)) if weight is None else weight
        results = {"accuracy": float(np.average(truth == chosen, weights=weight))}
        # A class that training never saw still counts, under a code of its own.
        unseen = truth < 0
        truth[unseen] = len(classes) + codes(labels[unseen], distinct(labels[unseen]))
        size = max(len(classes), truth.max() + 1)
        hits = np.bincount(truth, weight * (truth == chosen), size)
        actual, claimed = np.bincount(truth, weight, size), np.bincount(chosen, weight, size)
        results["balanced_accuracy"] = float(np.mean(hits[actual > 0] / actual[actual > 0]))
        either = actual + claimed > 0
        results["macro_f1"] = float(np.mean(2 * hits[either] / (actual + claimed)[either]))
        if predicted.probabilities is not None:
            given = predicted.probabilities[np.arange(len(truth)), np.where(unseen, 0, truth)] * ~unseen
            results["log_loss"] = float(np.average(-np.log(given.clip(np.finfo(float).eps)), weights=weight))
        return results

    @property
    def loss_name(self) -> str:
        return "error rate"

    def row_losses(self, problem: Problem, prediction: Prediction) -> Array:
        losses: Array = prediction.labels != problem.y
        return losses

    def unseen(self, y: Any, encoding: State) -> Array | None:
        return codes(as_labels(y), encoding["classes"][encoding["trained"]]) < 0

    def combined_guarantee(self, n_models: Number, k: Number) -> Guarantee:
        return plurality_guarantee(n_models, k)

    def sample(self, rng: np.random.Generator, n_rows: int, k: int) -> tuple[Any, dict[str, Any]]:
        return rng.permutation(np.arange(n_rows) % (self.fixed_classes or k)), {}

    def estimator_offers(self, estimator: Any) -> frozenset[str]:
        return classifier_offers(estimator)

    def translate_class_weight(self, class_weight: Mapping[Any, float], encoding: State) -> dict[Any, float]:
        classes = encoding["classes"]
        positions = codes(like(list(class_weight), classes), classes)
        if (positions < 0).any():
            stray = list(class_weight)[int(positions.argmin())]
            raise ValueError(f"class_weight names {stray!r}, but the classes are {classes.tolist()}")
        by_position = dict(zip(positions.tolist(), class_weight.values(), strict=True))
        return {
            code: by_position.get(position, 1.0) for code, position in enumerate(encoding["trained"].tolist())
        }
