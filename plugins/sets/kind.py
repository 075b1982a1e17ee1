import json
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from redcomp.plugin import Array, Picture, Prediction, Predictions, Problem, State, Survey, Want
from redcomp.plugin.kit.classification import Classification
from redcomp.plugin.kit.labels import as_labels, check_alike, codes, distinct
from redcomp.plugin.kit.scores import one_hot

from .._shared import Metadata, Share


@dataclass(frozen=True)
class Sets(Classification):
    """A set of classes for each row, as small as can be, which holds the true one with the chance `coverage`.

    `y` holds labels, and `predict` gives a table of booleans with a column for each of `classes_`. Inside the
    stack `y` is as in multiclass, and the labels are such a table.
    """

    coverage: Share = 0.9

    name = "sets"
    defaults = ("conformal",)
    losses = ("mean_size", "empty")
    is_outermost = calibrates = True

    def decode(self, values: Any, want: Want, encoding: State) -> Any:
        if want != "labels":
            return super().decode(values, want, encoding)
        trained, every = encoding["trained"], np.arange(len(encoding["classes"]))
        return values[:, np.searchsorted(trained, every).clip(max=len(trained) - 1)] & np.isin(every, trained)

    def write_cells(self, answers: Any, encoding: State) -> Any:
        """`a;b`, or JSON arrays if a class has a semicolon in it."""
        names = np.array([encoding["spellings"].get(c, str(c)) for c in encoding["classes"].tolist()])
        join: Any = json.dumps if any(";" in name for name in names) else ";".join
        sets, which = np.unique(answers, axis=0, return_inverse=True)
        return np.array([join(names[row].tolist()) for row in sets], object)[which.ravel()]

    def update_tags(self, tags: Any) -> None:
        tags.target_tags.required = True

    def complete(self, prediction: Prediction, want: Want, n_classes: int) -> None:
        if prediction.scores is None:
            prediction.scores = prediction.probabilities

    def constant(self, problem: Problem) -> Prediction:
        shares = super().constant(problem).probabilities
        return Prediction(shares > 0, shares, shares)

    def combine(self, predictions: Predictions, want: Want, n_classes: int) -> Prediction:
        means = np.average(predictions.get(want), 1, predictions.weights)
        return Prediction(**{want: means > 0.5 if want == "labels" else means})

    @property
    def loss_name(self) -> str:
        return "miss rate"

    def row_losses(self, problem: Problem, prediction: Prediction) -> Array:
        return ~covers(prediction.labels, problem.y)

    def metrics(
        self, y: Any, predicted: Prediction, encoding: State, weight: Array | None, metadata: Metadata
    ) -> dict[str, float]:
        labels, sizes = as_labels(y), predicted.labels.sum(axis=1)
        check_alike(labels, encoding["classes"], "y")
        covered, own = (
            covers(predicted.labels, codes(labels, encoding["classes"])),
            codes(labels, distinct(labels)),
        )
        weight = np.ones(len(labels)) if weight is None else weight
        hits, totals = np.bincount(own, weight * covered), np.bincount(own, weight)
        return {
            "mean_size": float(np.average(sizes, weights=weight)),
            "coverage": float(hits.sum() / totals.sum()),
            "worst_class_coverage": float((hits[totals > 0] / totals[totals > 0]).min()),
            "empty": float(np.average(sizes == 0, weights=weight)),
        }

    def search_losses(self, problem: Problem, answers: Prediction, metric: str) -> Array | None:
        return answers.labels.sum(axis=1, dtype=np.float64) if metric == "mean_size" else None

    def contenders_for(self, survey: Survey) -> list[str]:
        return [f"conformal -> {line}" for line in survey.contenders_of("multiclass", "scores")]

    def picture(self, problem: Problem, y: Any, ask: Callable[[Want], Array]) -> Picture | None:
        counts = np.bincount(ask("labels").sum(axis=1))
        return Picture(
            "bars",
            "Share of rows by the size of their set",
            counts[:30] / counts.sum(),
            list(map(str, range(len(counts[:30])))),
        )


def covers(sets: Array, y: Array) -> Array:
    """The code -1, of a class that training never saw, is in no set."""
    return np.asarray((sets & one_hot(y, sets.shape[1])).any(axis=1))
