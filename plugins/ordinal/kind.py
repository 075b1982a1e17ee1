from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, ClassVar

import numpy as np

from redcomp.plugin import (
    Array,
    Guarantee,
    Kind,
    Number,
    Prediction,
    Predictions,
    Problem,
    State,
    Survey,
    Want,
)
from redcomp.plugin.kit.bounds import ceiling
from redcomp.plugin.kit.classification import ClassEvaluation, tag_as_classifier
from redcomp.plugin.kit.columns import one_column
from redcomp.plugin.kit.labels import as_labels, cast_like, class_names, codes, distinct, with_late_classes
from redcomp.plugin.kit.scores import count_votes, normalise

from .._contenders import below, boosted, forests, svm
from .._review import ClassReview
from .._shared import Metadata
from ._grades import MEND, find_order, in_order, own_order, steps, values_of


@dataclass(frozen=True)
class Ordinal(ClassReview, ClassEvaluation, Kind):
    """One of several ordered grades, judged by how many steps off the answer is.

    `order` lists the grades from lowest to highest; numbers need none. Inside the stack `y` and the labels
    are the positions 0 to k-1 in that order.
    """

    order: tuple[Any, ...] | None = None

    name = "ordinal"
    defaults: ClassVar[tuple[str, ...]] = ("cumulative", "li_lin", "costing")
    default_learner = "logistic"
    losses = ("mae",)
    classes_parameter = "order"

    def learn_encoding(self, y: Any, weight: Array | None) -> State:
        labels, declared = as_labels(y), own_order(y) if self.order is None else self.order
        order = find_order(labels if weight is None else labels[weight > 0], declared)
        return {"order": order, "classes": distinct(order)}

    def stream_encoding(self, encoding: State | None, y: Any, metadata: Metadata) -> State:
        if encoding is None:
            return self.learn_encoding(y, None)
        if (grades := with_late_classes(encoding["classes"], as_labels(y))) is encoding["classes"]:
            return encoding
        order = in_order(grades, own_order(y) if self.order is None else self.order)
        return encoding | {"order": order, "classes": distinct(order)}

    def declared_by(self, classes: Sequence[Any], y: Any) -> Sequence[Any] | None:
        """Classes come sorted by habit, which is no order for words."""
        return list(in_order(np.array(classes), own_order(y)).tolist())

    def encode(self, problem: Problem, y: Any, encoding: State, metadata: Metadata) -> Problem:
        order = encoding["order"]
        return problem.derive(y=codes(as_labels(y), order), classes=class_names(order))

    def decode(self, values: Any, want: Want, encoding: State) -> Any:
        order = encoding["order"]
        return order[values] if want == "labels" else values[:, codes(encoding["classes"], order)]

    def offers(self, below: frozenset[str]) -> frozenset[str]:
        return below & {"labels", "probabilities"}

    def attributes(self, encoding: State) -> dict[str, Any]:
        return {"classes_": encoding["classes"], "order_": encoding["order"]}

    def update_tags(self, tags: Any) -> None:
        tag_as_classifier(tags, poor_score=True)  # on classes that have no order

    def contenders_for(self, survey: Survey) -> list[str]:
        k = max(survey.n_classes - 1, 1)
        learners = ["logistic", *forests(survey, 2 * k), boosted(survey, k), svm(survey)]
        return [*below("cumulative", learners), *below("li_lin", ["logistic", boosted(survey, k)])]

    def search_losses(self, problem: Problem, answers: Prediction, metric: str) -> Array | None:
        return self.row_losses(problem, answers) if metric == "mae" else None

    def metrics(
        self, y: Any, predicted: Prediction, encoding: State, weight: Array | None, metadata: Metadata
    ) -> dict[str, float]:
        from sklearn.metrics import accuracy_score, cohen_kappa_score, mean_absolute_error

        truth, position_of_grade = steps(as_labels(y), encoding["order"])
        chosen = position_of_grade[codes(predicted.labels, encoding["order"])]
        measures = {"mae": mean_absolute_error, "accuracy": accuracy_score}
        if np.ptp(np.array([truth, chosen])[:, slice(None) if weight is None else weight > 0]):
            every_step = np.arange(np.max([truth, chosen]) + 1)
            measures["quadratic_kappa"] = partial(cohen_kappa_score, labels=every_step, weights="quadratic")
        return {name: float(metric(truth, chosen, sample_weight=weight)) for name, metric in measures.items()}

    def declare(self, y: Any) -> dict[str, Any]:
        return {"order": self.learn_encoding(y, None)["order"].tolist()} if self.order is None else {}

    def read_targets(self, columns: Any) -> Any:
        cells, what = one_column(columns, self.name)
        if self.order is None or all(type(grade) in (int, float) for grade in self.order):
            values = values_of(cells)  # so that 5 and 5.0 are one grade
            is_bad = np.isnan(values) if self.order is None else ~np.isin(values, self.order)
            if not is_bad.any():
                if values.dtype.kind == "f" and np.abs(values).max(initial=0) >= 2**53:
                    return cells  # as text, grades that a float would merge are refused
                return (
                    values.astype(np.int64) if values.dtype.kind == "f" and not (values % 1).any() else values
                )
        else:
            is_bad = codes(cells, distinct(cast_like(self.order, cells))) < 0
        if is_bad.any():
            row = int(is_bad.argmax())
            fault = f"a number; {MEND}" if self.order is None else f"in order={list(self.order)}"
            place = f"{what} has {cells[row]!r} in row {columns.index[row]}"
            raise ValueError(f"{place}, which is not {fault}")
        return cells

    def adopt(self, problem: Problem) -> None:
        problem.y = problem.y.astype(np.intp, copy=False)

    def complete(self, prediction: Prediction, want: Want, n_classes: int) -> None:
        if prediction.labels is None and prediction.probabilities is not None:
            prediction.labels = _median(prediction.probabilities)
        if prediction.labels is not None:
            prediction.labels = prediction.labels.astype(np.intp, copy=False)

    def constant(self, problem: Problem) -> Prediction:
        shares = normalise(np.bincount(problem.y, problem.importance, problem.n_classes)[None])
        return Prediction(labels=_median(shares), probabilities=shares)

    def combine(self, predictions: Predictions, want: Want, n_classes: int) -> Prediction:
        if want == "probabilities":
            return Prediction(probabilities=np.average(predictions.probabilities, 1, predictions.weights))
        at_most = count_votes(predictions.labels, n_classes, predictions.weights).cumsum(axis=1)
        return Prediction(labels=(2 * at_most < at_most[:, -1:]).sum(axis=1))  # the lower median

    @property
    def loss_name(self) -> str:
        return "absolute error in steps"

    def row_losses(self, problem: Problem, prediction: Prediction) -> Array:
        return np.asarray(np.abs(prediction.labels - problem.y))

    def unseen(self, y: Any, encoding: State) -> Array | None:
        return codes(as_labels(y), encoding["order"]) < 0

    def combined_guarantee(self, n_models: Number, k: Number) -> Guarantee:
        """Half of the models are at least as far off as their median."""
        factor = n_models / ceiling(n_models, 2)
        return Guarantee.linear(factor, consistent=True, mass=n_models, models=n_models)

    def sample(self, rng: np.random.Generator, n_rows: int, k: int) -> tuple[Any, dict[str, Any]]:
        return rng.permutation(np.resize(self.order or range(k), n_rows)), {}


def _median(probabilities: Array) -> Array:
    median: Array = (probabilities[:, :-1].cumsum(axis=1) < 0.5).sum(axis=1)
    return median
