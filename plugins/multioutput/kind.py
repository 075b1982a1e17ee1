from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np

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
)
from redcomp.plugin.kit import pictures, tables
from redcomp.plugin.kit.bounds import plurality_guarantee
from redcomp.plugin.kit.classification import stratified_folds, tag_as_classifier
from redcomp.plugin.kit.labels import as_labels, check_alike, class_names, codes, find_classes

from .._contenders import below, boosted, forests, svm
from .._shared import Folds, Metadata

_EXPECTED = "multioutput takes a table with a column of categories for each output"

_NO_CODE = 2**31 - 1


@dataclass(frozen=True)
class Multioutput(Kind):
    """One category for each of several outputs, such as medium and style.

    `y` is an array, a list of rows or a data frame, and predictions come back in the same form. `loss` says
    which loss votes, guarantees and audits are about: the share of wrong outputs, or of rows with any.
    Inside the stack `classes` names the outputs, `y` and the labels have a column of codes for each, with
    -1 for a value that training never saw, and `details` holds the names of each output's values.
    """

    loss: Literal["hamming", "subset"] = "hamming"

    name = "multioutput"
    defaults = ("relevance", "costing")
    default_learner = "logistic"

    def learn_encoding(self, y: Any, weight: Array | None) -> State:
        outputs, form = _outputs(y), tables.describe(y)
        classes = []
        for name, column in zip(form.get("names") or range(len(outputs)), outputs, strict=True):
            try:
                classes.append(find_classes(column, None))
            except ValueError as error:  # its advice, to declare the classes, is for other kinds
                fault, _, advice = str(error).partition(";")
                mend = "; fit a regression for each such output" * ("regression" in advice)
                raise ValueError(f"output {name!r}: {fault}{mend}") from None
        return form | {"classes": classes}

    def encode(self, problem: Problem, y: Any, encoding: State, metadata: Metadata) -> Problem:
        outputs = encoding.get("names") or range(len(encoding["classes"]))
        top = problem.derive(y=_codes(y, encoding), classes=[str(name) for name in outputs])
        top.details = [class_names(classes) for classes in encoding["classes"]]
        return top

    def decode(self, values: Any, want: Want, encoding: State) -> Any:
        pairs = zip(encoding["classes"], values.T, strict=True)
        return tables.assemble([classes[column] for classes, column in pairs], encoding)

    def array_encoding(self, encoding: State) -> State:
        return encoding | {"form": "array", "dtype": None, "classes": tables.of_one_type(encoding["classes"])}

    def offers(self, below: frozenset[str]) -> frozenset[str]:
        return frozenset({"labels"})

    def attributes(self, encoding: State) -> dict[str, Any]:
        return {"classes_": encoding["classes"]}

    def picture(self, problem: Problem, y: Any, ask: Callable[[Want], Array]) -> Picture | None:
        accuracies = (ask("labels") == problem.y).mean(axis=0)
        return pictures.bars("Accuracy of each output", problem.classes, accuracies)

    def update_tags(self, tags: Any) -> None:
        tag_as_classifier(tags)
        tags.target_tags.single_output = False
        tags.target_tags.multi_output = tags.target_tags.two_d_labels = True

    def contenders_for(self, survey: Survey) -> list[str]:
        k = 2 * survey.n_classes
        learners = ["logistic", boosted(survey, k), *forests(survey, k)[-1:], f"ovo -> {svm(survey)}"]
        return [line for stage in ("relevance", "chain", "powerset") for line in below(stage, learners)]

    def metrics(
        self, y: Any, predicted: Prediction, encoding: State, weight: Array | None, metadata: Metadata
    ) -> dict[str, float]:
        right = _codes(y, encoding) == _codes(predicted.labels, encoding)
        return {
            "subset_accuracy": float(np.average(right.all(axis=1), weights=weight)),
            "mean_accuracy": float(np.average(right.mean(axis=1), weights=weight)),
        }

    def folds(self, y: Any, metadata: Metadata, n_folds: int, seed: int) -> Folds:
        """Stratified by the combination of values."""
        return stratified_folds(_combinations(_codes(y, self.learn_encoding(y, None)))[1], n_folds, seed)

    def read_targets(self, columns: Any) -> Any:
        return columns

    def adopt(self, problem: Problem) -> None:
        problem.y = np.asarray(problem.y, dtype=np.intp)
        if problem.n_classes != problem.y.shape[1]:
            problem.classes = class_names(np.arange(problem.y.shape[1]))

    def constant(self, problem: Problem) -> Prediction:
        weight = problem.importance
        if self.loss == "subset" and problem.n_rows:
            combinations, which = _combinations(problem.y)
            return Prediction(labels=combinations[[np.bincount(which, weight).argmax()]])
        return Prediction(labels=np.array([[np.bincount(y, weight, 1).argmax() for y in problem.y.T]]))

    def combine(self, predictions: Predictions, want: Want, n_classes: int) -> Prediction:
        votes, weights = predictions.labels, predictions.weights
        if self.loss == "hamming":
            return Prediction(labels=_mode(votes, weights))
        voters = range(votes.shape[1])
        support = _support([(votes == votes[:, [voter]]).all(axis=2) for voter in voters], weights)
        leads, columns = support == support.max(axis=1, keepdims=True), []
        for output in range(n_classes):  # a tie goes to the first combination in sorted order
            columns.append(votes[:, :, output].min(axis=1, where=leads, initial=_NO_CODE))
            leads = leads & (votes[:, :, output] == columns[-1][:, None])
        return Prediction(labels=np.column_stack(columns))

    @property
    def loss_name(self) -> str:
        return "Hamming loss" if self.loss == "hamming" else "subset loss"

    def row_losses(self, problem: Problem, prediction: Prediction) -> Array:
        wrong = prediction.labels != problem.y
        losses: Array = wrong.mean(axis=1) if self.loss == "hamming" else wrong.any(axis=1)
        return losses

    def unseen(self, y: Any, encoding: State) -> Array | None:
        if self.loss == "hamming":  # a new value costs only its own output, which the stages allow for
            return None
        return np.asarray((_codes(y, encoding) < 0).any(axis=1))

    def combined_guarantee(self, n_models: Number, k: Number) -> Guarantee:
        # k counts outputs. Their values may be so many that a single vote wins.
        return replace(plurality_guarantee(n_models, n_models), brier=None)

    def sample(self, rng: np.random.Generator, n_rows: int, k: int) -> tuple[Any, dict[str, Any]]:
        return rng.integers(3 - np.arange(k) % 2, size=(n_rows, k)), {}


def value_name(problem: Problem, output: int, value: int) -> str:
    return str(value if problem.details is None else problem.details[output][value])


def _outputs(y: Any, order: list[Any] | None = None) -> list[Array]:
    """The columns of `y`, checked."""
    import pandas as pd

    if not tables.is_table(y) or not (columns := tables.columns_of(y, order)):
        shape = y.shape if hasattr(y, "shape") else (len(y),)
        mend = "; for one class in each row, start with multiclass" if len(shape) == 1 else ""
        raise ValueError(f"{_EXPECTED}, but y is a {type(y).__name__} of shape {shape}{mend}")
    for position, column in enumerate(columns):
        if (missing := pd.isna(column)).any():
            raise ValueError(f"{_EXPECTED}, but row {missing.argmax()}, column {position} has no value")
    return [as_labels(column) for column in columns]


def _codes(y: Any, encoding: State) -> Array:
    outputs, known = _outputs(y, encoding.get("names")), encoding["classes"]
    if len(outputs) != len(known):
        raise ValueError(f"y has {len(outputs)} outputs, but the model has {len(known)}")
    for position, (column, classes) in enumerate(zip(outputs, known, strict=True)):
        check_alike(column, classes, f"column {position} of y")
    return np.column_stack(list(map(codes, outputs, known)))


def _combinations(y: Array) -> tuple[Array, Array]:
    """The distinct rows, sorted, and each row's position among them."""
    combinations, which = np.unique(y, axis=0, return_inverse=True)
    return combinations, which.ravel()


def _mode(votes: Array, weights: Array | None) -> Array:
    """Along axis 1. A tie goes to the lowest code."""
    support = _support([votes == votes[:, [voter]] for voter in range(votes.shape[1])], weights)
    winners: Array = votes.min(axis=1, where=support == support.max(axis=1)[:, None], initial=_NO_CODE)
    return winners


def _support(agreements: list[Array], weights: Array | None) -> Array:
    """For each vote, the weight of the voters that agree with it."""
    weights = np.ones(len(agreements)) if weights is None else weights
    return sum(map(np.multiply, weights, agreements))  # type: ignore[return-value]
