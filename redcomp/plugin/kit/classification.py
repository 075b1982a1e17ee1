"""The three parts of a kind whose answer is one class."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from .. import (
    Algebra,
    Array,
    Codec,
    Evaluation,
    Guarantee,
    Kind,
    Number,
    Picture,
    Prediction,
    Predictions,
    Problem,
    State,
    Want,
    as_array,
)
from .._prediction import widened
from .bounds import plurality_guarantee
from .columns import one_column
from .labels import (
    as_labels,
    cast_like,
    check_alike,
    class_names,
    codes,
    distinct,
    find_classes,
    with_late_classes,
)
from .pictures import confusion
from .scores import count_votes, normalise, one_hot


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
    order = np.lexsort((np.random.default_rng(seed).random(len(strata)), codes(strata, distinct(strata))))
    fold = np.empty(len(strata), dtype=np.intp)
    fold[order] = np.arange(len(strata)) % n_folds
    return [(np.flatnonzero(fold != k), np.flatnonzero(fold == k)) for k in range(n_folds)]


@dataclass(frozen=True)
class ClassCodec(Codec):
    """Labels of any type become the numbers 0 to k-1. `classes` declares any that the rows may lack.

    `encoding["classes"]` holds the user's classes, sorted, and `encoding["trained"]` the positions of
    those that the stack knows, in the order of its own codes.
    """

    classes: tuple[Any, ...] | None = None

    def learn_encoding(self, y: Any, weight: Array | None) -> State:
        labels = as_labels(y)
        classes = find_classes(labels, self.classes)
        return {"classes": classes, "trained": np.flatnonzero(np.bincount(codes(labels, classes), weight))}

    def stream_encoding(self, encoding: State | None, y: Any, metadata: Mapping[str, Any]) -> State:
        if encoding is None:  # a stack that cannot add classes must know the declared ones from the start
            encoding = self.learn_encoding(y, None)
            return encoding | {"trained": np.arange(len(encoding["classes"]))}
        known, labels = encoding["classes"][encoding["trained"]], as_labels(y)
        if (trained := with_late_classes(known, labels)) is known:
            return encoding
        if self.classes is not None:
            find_classes(labels, self.classes)
        classes = with_late_classes(encoding["classes"], trained)
        return encoding | {"classes": classes, "trained": codes(trained, classes)}

    def encode(self, problem: Problem, y: Any, encoding: State, metadata: Mapping[str, Any]) -> Problem:
        trained = encoding["classes"][encoding["trained"]]
        return problem.derive(y=codes(as_labels(y), trained), classes=class_names(trained))

    def decode(self, values: Any, want: Want, encoding: State) -> Any:
        classes, trained = encoding["classes"], encoding["trained"]
        if want == "labels":
            return classes[trained[values]]
        values = widened(values, trained, len(classes), want)
        return values[:, 1] - values[:, 0] if want == "scores" and len(classes) == 2 else values

    def attributes(self, encoding: State) -> dict[str, Any]:
        return {"classes_": encoding["classes"]}

    def update_tags(self, tags: Any) -> None:
        tag_as_classifier(tags)

    def declare(self, y: Any) -> dict[str, Any]:
        return {"classes": find_classes(as_labels(y), None).tolist()} if self.classes is None else {}

    def read_targets(self, columns: Any) -> Any:
        return one_column(columns, self.name)[0]

    def unseen(self, y: Any, encoding: State) -> Array | None:
        return codes(as_labels(y), encoding["classes"][encoding["trained"]]) < 0

    def translate_class_weight(self, class_weight: Mapping[Any, float], encoding: State) -> dict[Any, float]:
        classes = encoding["classes"]
        positions = codes(cast_like(list(class_weight), classes), classes)
        if (positions < 0).any():
            stray = list(class_weight)[int(positions.argmin())]
            raise ValueError(f"class_weight names {stray!r}, but the classes are {classes.tolist()}")
        by_position = dict(zip(positions.tolist(), class_weight.values(), strict=True))
        return {
            code: by_position.get(position, 1.0) for code, position in enumerate(encoding["trained"].tolist())
        }

    def sample(self, rng: np.random.Generator, n_rows: int, k: int) -> tuple[Any, dict[str, Any]]:
        classes = self.classes or range(getattr(self, "fixed_classes", None) or k)
        return rng.permutation(np.resize(classes, n_rows)), {}


class ClassAlgebra(Algebra):
    """The error rate over classes numbered 0 to k-1. The highest score wins, and models vote."""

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
        return Prediction(labels=shares.argmax(axis=1), scores=shares, probabilities=shares, distances=shares)

    def combine(self, predictions: Predictions, want: Want, n_classes: int) -> Prediction:
        if want == "probabilities":
            return Prediction(probabilities=np.average(predictions.probabilities, 1, predictions.weights))
        return Prediction(scores=normalise(count_votes(predictions.labels, n_classes, predictions.weights)))

    @property
    def loss_name(self) -> str:
        return "error rate"

    def row_losses(self, problem: Problem, prediction: Prediction) -> Array:
        if prediction.labels is None:  # the Brier loss
            return np.asarray(
                ((prediction.probabilities - one_hot(problem.y, problem.n_classes)) ** 2).sum(axis=1)
            )
        return np.asarray(prediction.labels != problem.y)

    def combined_guarantee(self, n_models: Number, k: Number) -> Guarantee:
        return plurality_guarantee(n_models, k)

    def estimator_offers(self, estimator: Any) -> frozenset[str]:
        return classifier_offers(estimator)

    def estimator_targets(self, y: Any) -> Any:
        return y.astype(np.intp, copy=False)

    def ask_estimator(self, estimator: Any, X: Any, want: Want, n_classes: int) -> Array:
        if want == "scores" and hasattr(estimator, "decision_function"):
            values = as_array(estimator.decision_function(X))
            if values.ndim == 1:
                values = np.column_stack([-values, values]) / 2
        elif want != "labels" and hasattr(estimator, "predict_proba"):
            values = as_array(estimator.predict_proba(X))
        else:
            labels = np.ravel(estimator.predict(X)).astype(np.intp)
            return labels if want == "labels" else one_hot(labels, n_classes).astype(np.float64)
        return widened(values, estimator.classes_, n_classes, want)


class ClassEvaluation(Evaluation):
    """Accuracy and its kin, stratified folds and a confusion table. It needs `encoding["classes"]`."""

    losses: ClassVar[tuple[str, ...]] = ("log_loss", "mean_cost", "excess_cost")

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
        truth, chosen = codes(labels, classes), codes(predicted.labels, classes)
        # A class that training never saw still counts, under a code of its own.
        unseen = truth < 0
        truth[unseen] = len(classes) + codes(labels[unseen], distinct(labels[unseen]))
        weight = np.ones(len(labels)) if weight is None else weight
        width = max(truth.max(), chosen.max()) + 2
        hits, actual, said = (
            np.bincount(each + 1, amounts, width)
            for each, amounts in ((truth, weight * (truth == chosen)), (truth, weight), (chosen, weight))
        )
        either = actual + said
        results = {
            "accuracy": float(hits.sum() / actual.sum()),
            "balanced_accuracy": float(np.mean(hits[actual > 0] / actual[actual > 0])),
            "macro_f1": float(np.mean(2 * hits[either > 0] / either[either > 0])),
        }
        if predicted.probabilities is not None:  # scikit-learn's log_loss refuses one class, or an unseen one
            given = predicted.probabilities[np.arange(len(truth)), np.where(unseen, 0, truth)] * ~unseen
            results["log_loss"] = float(np.average(-np.log(given.clip(np.finfo(float).eps)), weights=weight))
        return results

    def folds(
        self, y: Any, metadata: Mapping[str, Any], n_folds: int, seed: int
    ) -> Iterable[tuple[Array, Array]]:
        return stratified_folds(as_labels(y), n_folds, seed)

    def picture(self, problem: Problem, y: Any, ask: Callable[[Want], Array]) -> Picture | None:
        return confusion(problem, ask("labels"))


@dataclass(frozen=True)
class Classification(ClassCodec, ClassAlgebra, ClassEvaluation, Kind):
    """The base of a kind whose answer is one class."""

    default_learner = "logistic"
