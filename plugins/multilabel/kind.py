from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
from scipy import sparse

from redcomp.plugin import (
    Array,
    Guarantee,
    Kind,
    Number,
    Picture,
    Prediction,
    Predictions,
    Problem,
    State,
    Survey,
    Want,
    as_array,
)
from redcomp.plugin.kit import pictures
from redcomp.plugin.kit.bounds import plurality_guarantee
from redcomp.plugin.kit.classification import (
    classifier_offers,
    classifier_tags,
    stratified_folds,
    tag_as_classifier,
)
from redcomp.plugin.kit.labels import class_names
from redcomp.plugin.kit.scores import complete_yes_no, constant_yes_no, majority

from .._contenders import below, boosted, forests, svm
from .._shared import Folds, Metadata
from . import _cells, _targets
from ._sets import f1, rarest_labels


@dataclass(frozen=True)
class Multilabel(Kind):
    """Any number of labels for each row.

    `y` is a dense or sparse 0/1 matrix or a column of sets or lists, which are predicted as sets.
    With sets, `classes` declares labels that the training rows may lack. `loss` says which loss guarantees
    and audits are about: the share of wrong labels, or of rows with any. Inside the stack `y` is a
    boolean CSR array, and answers are dense with a column for each label.
    """

    classes: tuple[Any, ...] | None = None
    loss: Literal["hamming", "subset"] = "hamming"

    name = "multilabel"
    defaults = ("relevance", "powerset", "labelset_costs", "costing")
    default_learner = "logistic"
    losses = ("hamming_loss",)
    allows_empty_targets = takes_label_lists = True  # a list of no labels

    def learn_encoding(self, y: Any, weight: Array | None) -> State:
        return _targets.describe(y, self.classes)

    def stream_encoding(self, encoding: State | None, y: Any, metadata: Metadata) -> State:
        if encoding is None:
            return _targets.describe(y, self.classes, may_grow=True)
        return _targets.with_late_labels(y, encoding, self.classes)

    def declared_by(self, classes: Sequence[Any], y: Any) -> Sequence[Any] | None:
        return None if len(getattr(y, "shape", ())) == 2 else classes  # a matrix has a column for each

    def encode(self, problem: Problem, y: Any, encoding: State, metadata: Metadata) -> Problem:
        labels = [str(name) for name in encoding.get("names") or encoding["classes"].tolist()]
        return problem.derive(y=_targets.to_matrix(y, encoding)[:, : len(labels)], classes=labels)

    def decode(self, values: Any, want: Want, encoding: State) -> Any:
        return _targets.from_matrix(values, encoding) if want == "labels" else values

    def array_encoding(self, encoding: State) -> State:
        return encoding | {"form": "array", "dtype": encoding.get("dtype", "int64")}

    def attributes(self, encoding: State) -> dict[str, Any]:
        return {"classes_": encoding["classes"]}

    def picture(self, problem: Problem, y: Any, ask: Callable[[Want], Array]) -> Picture | None:
        chosen, sizes = ask("labels"), problem.y.sum(axis=0)
        by_label = f1(problem.y.multiply(chosen).sum(axis=0), sizes + chosen.sum(axis=0), 0)
        return pictures.bars("F1 of each label", problem.classes, by_label, sizes)

    def update_tags(self, tags: Any) -> None:
        tag_as_classifier(tags, multi_class=False, multi_label=True)
        tags.target_tags.single_output = False
        tags.target_tags.multi_output = tags.target_tags.two_d_labels = True

    def contenders_for(self, survey: Survey) -> list[str]:
        k = survey.n_classes
        if k > 1000:
            return ["plt -> logistic(C=10)", "relevance -> linear_svm(C=0.3)"]
        return [
            *below("relevance", ["logistic", svm(survey), "linear_svm(C=0.1)"]),
            *below("powerset -> ovr", ["logistic", svm(survey)]),
            *forests(survey, 2 * k)[:1],
            *below("chain", ["logistic", svm(survey)]),
            f"relevance -> {boosted(survey, k)}",
            "rakel -> ovr -> logistic",
        ]

    def metrics(
        self, y: Any, predicted: Prediction, encoding: State, weight: Array | None, metadata: Metadata
    ) -> dict[str, float]:
        truth, chosen = _targets.to_matrix(y, encoding), _targets.to_matrix(predicted.labels, encoding)
        n_rows, k = truth.shape
        chosen.resize(n_rows, k)
        weight = np.ones(n_rows) if weight is None else weight
        tables = truth.multiply(chosen), truth, chosen
        (hits, actual, said), (row_hits, *row_sizes) = zip(
            *((weight @ t, t @ np.ones(k)) for t in tables), strict=True
        )
        either, row_either = actual + said, sum(row_sizes)
        per_row = {
            "subset_accuracy": 2 * row_hits == row_either,
            "example_f1": f1(row_hits, row_either, when_empty=1),
            "hamming_loss": (row_either - 2 * row_hits) / k,
        }
        means = {name: float(np.average(values, weights=weight)) for name, values in per_row.items()}
        results = {
            "subset_accuracy": means["subset_accuracy"],
            "micro_f1": float(f1(hits.sum(), either.sum(), when_empty=0)),
            "macro_f1": float(f1(hits, either, when_empty=0).mean()),
        } | means
        if predicted.scores is not None:
            is_hit = truth[np.arange(n_rows), predicted.scores.argmax(axis=1)]
            results["precision_at_1"] = float(np.average(is_hit, weights=weight))
        return results

    def declare(self, y: Any) -> dict[str, Any]:
        if self.classes is not None:
            return {}
        form = _targets.describe(y, None)
        return {"classes": form["classes"].tolist()} if form["form"] == "sets" else {}

    def folds(self, y: Any, metadata: Metadata, n_folds: int, seed: int) -> Folds:
        matrix = _targets.to_matrix(y, _targets.describe(y, self.classes))
        return stratified_folds(rarest_labels(matrix), n_folds, seed)

    def read_targets(self, columns: Any) -> Any:
        return self.read_cells(columns, {})

    def read_cells(self, columns: Any, style: dict[str, str]) -> Any:
        import pandas as pd

        def place(row: int, column: int = 0) -> str:
            return f"column {columns.columns[column]!r}, row {columns.index[row]}"

        cells = columns.to_numpy(dtype=object)
        y = (
            _cells.read_flags(cells, place)
            if cells.shape[1] > 1
            else _cells.read_column(cells[:, 0], style, place)
        )
        has_names = not isinstance(y, list) and y.shape == cells.shape
        return pd.DataFrame(y, columns.index, columns.columns) if has_names else y

    def write_cells(self, answers: Any, encoding: State) -> Any:
        style = encoding.get("target_style", {})
        if encoding["form"] == "sets":
            return _cells.write_sets(answers, encoding["classes"].tolist(), bool(style))
        if int(style.get("flags", 0)) > 1:
            rows, which = np.unique(answers, axis=0, return_inverse=True)
            return np.array(list(map(str, rows.tolist())), dtype=object)[which.ravel()]
        return answers

    def adopt(self, problem: Problem) -> None:
        if not (isinstance(problem.y, sparse.csr_array) and problem.y.dtype == bool):
            problem.y = sparse.csr_array(problem.y != 0)
        problem.y.sort_indices()
        if problem.n_classes != problem.y.shape[1]:
            problem.classes = class_names(np.arange(problem.y.shape[1]))

    def complete(self, prediction: Prediction, want: Want, n_classes: int) -> None:
        complete_yes_no(prediction, want)

    def is_settled(self, problem: Problem) -> bool:
        return bool(np.isin(problem.y.sum(axis=0), (0, problem.n_rows)).all())

    def constant(self, problem: Problem) -> Prediction:
        importance = problem.importance
        shares = (importance @ problem.y / (importance.sum() or 1)).clip(0, 1)
        answer = constant_yes_no(np.where(problem.y.sum(axis=0) == max(1, problem.n_rows), 1.0, shares))
        if self.loss == "subset" and not self.is_settled(problem):
            sets, which = np.unique(problem.y.toarray(), axis=0, return_inverse=True)
            answer.labels = sets[[np.bincount(which.ravel(), importance).argmax()]]
        return answer

    def combine(self, predictions: Predictions, want: Want, n_classes: int) -> Prediction:
        return majority(predictions, want)

    @property
    def loss_name(self) -> str:
        return "Hamming loss" if self.loss == "hamming" else "subset loss"

    def row_losses(self, problem: Problem, prediction: Prediction) -> Array:
        if prediction.labels is None:
            brier: Array = ((prediction.probabilities - problem.y.toarray()) ** 2).mean(axis=1)
            return brier
        wrong = (problem.y != sparse.csr_array(prediction.labels)).sum(axis=1)
        losses: Array = wrong / problem.n_classes if self.loss == "hamming" else wrong > 0
        return losses

    def unseen(self, y: Any, encoding: State) -> Array | None:
        if self.loss == "hamming":  # it is a share of the labels that the model knows
            return None
        has_new_label: Array = _targets.to_matrix(y, encoding)[:, len(encoding["classes"]) :].sum(axis=1) > 0
        return has_new_label

    def combined_guarantee(self, n_models: Number, k: Number) -> Guarantee:
        per_label = plurality_guarantee(n_models, 2)
        return per_label if self.loss == "hamming" else replace(per_label, regret=None, consistent=None)

    def sample(self, rng: np.random.Generator, n_rows: int, k: int) -> tuple[Any, dict[str, Any]]:
        return rng.integers(2, size=(n_rows, k)), {}

    @classmethod
    def solved_by(cls, estimator: Any) -> bool:
        tags = classifier_tags(estimator)
        return tags is not None and bool(tags.multi_label)

    def estimator_offers(self, estimator: Any) -> frozenset[str]:
        return classifier_offers(estimator)

    def estimator_targets(self, y: Any) -> Any:
        dense = y.toarray().astype(np.intp)  # scikit-learn's native multilabel learners take no sparse y
        return dense.ravel() if y.shape[1] == 1 else dense

    def ask_estimator(self, estimator: Any, X: Any, want: Want, n_classes: int) -> Array:
        if want == "scores" and hasattr(estimator, "decision_function"):
            return np.reshape(estimator.decision_function(X), (-1, n_classes))
        if want != "labels" and hasattr(estimator, "predict_proba"):
            marginals = _marginals(estimator, X, n_classes)
            return marginals - 0.5 if want == "scores" else marginals
        labels: Array = np.reshape(estimator.predict(X), (-1, n_classes)) == 1
        return labels if want == "labels" else labels - 0.5


def _marginals(estimator: Any, X: Any, n_labels: int) -> Array:
    probabilities = estimator.predict_proba(X)
    if isinstance(probabilities, list):
        # Trees and neighbours give a table per label, over the values that it took.
        tables = zip(probabilities, estimator.classes_, strict=True)
        return np.column_stack([table @ (values == 1) for table, values in tables])
    return as_array(probabilities)[:, -n_labels:]
