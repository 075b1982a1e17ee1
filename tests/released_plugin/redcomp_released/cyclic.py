from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np

from redcomp.plugin import (
    Array,
    Guarantee,
    Kind,
    Number,
    Prediction,
    Predictions,
    Problem,
    Range,
    State,
    Want,
)


@dataclass(frozen=True)
class Cyclic(Kind):
    """A place on a circle, from 0 to period-1, such as an hour. The loss is the distance round it."""

    period: Annotated[int, Range(2)] = 12

    name, defaults, default_learner = "cyclic", ("arcs",), "logistic"
    losses, loss_name = ("mean_distance",), "distance"

    def distance(self, a: Array, b: Array) -> Array:
        gap: Array = np.minimum((a - b) % self.period, (b - a) % self.period)
        return gap

    def places(self, y: Any) -> Array:
        values = np.asarray(y)
        if values.ndim != 1 or not np.isin(values, np.arange(self.period)).all():
            raise ValueError(f"cyclic(period={self.period}) takes whole numbers from 0 to {self.period - 1}")
        return values.astype(np.intp)

    def encode(self, problem: Problem, y: Any, encoding: State, metadata: Mapping[str, Any]) -> Problem:
        return problem.derive(y=self.places(y), classes=self.period)

    def offers(self, below: frozenset[str]) -> frozenset[str]:
        return frozenset({"labels"})

    def metrics(
        self,
        y: Any,
        predicted: Prediction,
        encoding: State,
        weight: Array | None,
        metadata: Mapping[str, Any],
    ) -> dict[str, float]:
        distances = self.distance(self.places(y), predicted.labels)
        return {"mean_distance": float(np.average(distances, weights=weight))}

    # The defaults of the next two take a mean, and the mean of 23:00 and 01:00 is not noon.

    def constant(self, problem: Problem) -> Prediction:
        totals = self.distance(np.arange(self.period)[:, None], problem.y) @ problem.importance
        return Prediction(labels=totals.argmin(axis=0, keepdims=True))

    def combine(self, predictions: Predictions, want: Want, n_classes: int) -> Prediction:
        totals = self.distance(predictions.labels[:, :, None], np.arange(self.period)).sum(axis=1)
        return Prediction(labels=totals.argmin(axis=1))

    def combined_guarantee(self, n_models: Number, k: Number) -> Guarantee:
        """The median is as near the votes as the truth is; the triangle inequality does the rest."""
        return Guarantee.linear(2, consistent=None, mass=n_models, models=n_models)

    def row_losses(self, problem: Problem, prediction: Prediction) -> Array:
        return self.distance(problem.y, prediction.labels)

    def sample(self, rng: np.random.Generator, n_rows: int, k: int) -> tuple[Any, dict[str, Any]]:
        return rng.integers(self.period, size=n_rows), {}
