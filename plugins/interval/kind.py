from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from redcomp.plugin import Array, Picture, Prediction, Problem, State, Survey, Want
from redcomp.plugin.kit import pictures

from .._shared import Metadata, Share
from ..regression.kind import Numeric


@dataclass(frozen=True)
class Interval(Numeric):
    """A range for each row, as narrow as can be, which holds its number with the chance `coverage`.

    `predict` gives two columns, low and high, and so do the labels inside the stack.
    """

    coverage: Share = 0.9

    name = "interval"
    defaults = ("conformal",)
    default_learner = "ridge"
    losses = ("mean_width", "interval_score")
    is_outermost = calibrates = True

    def write_cells(self, answers: Any, encoding: State) -> Any:
        import pandas as pd

        return pd.DataFrame(answers, columns=["low", "high"])

    def update_tags(self, tags: Any) -> None:
        tags.target_tags.required = True

    def constant(self, problem: Problem) -> Prediction:
        if not (weight := problem.importance).any():
            return Prediction(np.zeros((1, 2)))
        tails = [(1 - self.coverage) / 2, (1 + self.coverage) / 2]
        return Prediction(np.quantile(problem.y, tails, weights=weight, method="inverted_cdf")[None])

    @property
    def loss_name(self) -> str:
        return "interval score"

    def row_losses(self, problem: Problem, prediction: Prediction) -> Array:
        return self._interval_scores(problem.y, prediction.labels)

    def metrics(
        self, y: Any, predicted: Prediction, encoding: State, weight: Array | None, metadata: Metadata
    ) -> dict[str, float]:
        truth, ranges = self._as_numbers(y), predicted.labels
        per_row = {
            "mean_width": np.ptp(ranges, axis=1),
            "coverage": overshoots(truth, ranges) <= 0,
            "interval_score": self._interval_scores(truth, ranges),
        }
        return {name: float(np.average(values, weights=weight)) for name, values in per_row.items()}

    def search_losses(self, problem: Problem, answers: Prediction, metric: str) -> Array | None:
        """A fold's width is one draw of its limit, and says less about a learner than each row's score."""
        return self.row_losses(problem, answers) if metric in self.losses else None

    def contenders_for(self, survey: Survey) -> list[str]:
        means, quantiles = survey.contenders_of("regression"), survey.contenders_of("quantile")
        return [f"conformal -> {line}" for line in (*means[:2], *quantiles[:1], *means[2:], *quantiles[1:2])]

    def picture(self, problem: Problem, y: Any, ask: Callable[[Want], Array]) -> Picture | None:
        return pictures.against_truth(problem.y, ask("labels"))._replace(title="Both ends against the truth")

    def _interval_scores(self, y: Array, ranges: Array) -> Array:
        """Winkler's: the width, and a price for falling outside at which the two quantiles are best."""
        return np.asarray(np.ptp(ranges, axis=1) + 2 / (1 - self.coverage) * overshoots(y, ranges).clip(0))


def overshoots(y: Array, ranges: Array) -> Array:
    """How far each number lies outside its range. Inside, it is negative."""
    return np.asarray(np.maximum(ranges[:, 0] - y, y - ranges[:, 1]))
