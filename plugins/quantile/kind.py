from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from redcomp.plugin import Array, Prediction, Problem, State, Survey, Want, as_array

from .._contenders import below, boosted, forests, svm
from .._shared import Metadata, Share
from ..regression.kind import Regression


@dataclass(frozen=True)
class Quantile(Regression):
    """The number that the target stays at or below with probability `q`, judged by pinball loss.

    With a list for `q`, predictions have a column for each entry, and the columns never cross.
    """

    q: Share | tuple[Share, ...] = 0.5

    name = "quantile"
    defaults: ClassVar[tuple[str, ...]] = ("quanting", "costing")
    default_learner = "hgb"
    losses = ("pinball",)

    def __post_init__(self) -> None:
        if not self.shares or len(set(self.shares)) < len(self.shares):
            raise ValueError(f"q must list at least one number, and none twice, but is {self.shares}")

    @property
    def shares(self) -> list[float]:
        """`q` as a list."""
        return [float(q) for q in np.atleast_1d(self.q)]

    def uncross(self, columns: Array) -> Array:
        """Labels from a column for each q. Sorting a row into the order of q never adds pinball loss."""
        if not np.ndim(self.q):
            return columns.ravel()
        return np.sort(columns.reshape(-1, len(self.shares)))[:, np.argsort(np.argsort(self.shares))]

    def update_tags(self, tags: Any) -> None:
        super().update_tags(tags)
        tags.regressor_tags.poor_score = True  # `score` is minus a loss, where scikit-learn expects R²

    def contenders_for(self, survey: Survey) -> list[str]:
        n_models = 32 * len(self.shares)
        by_level = ["logistic", boosted(survey, n_models), svm(survey), *forests(survey, 2 * n_models)[:1]]
        if len(self.shares) > 1:
            return below("quanting", by_level)
        is_small = survey.n_rows * survey.n_features < 100_000  # a linear programme cannot be stopped
        return [boosted(survey, is_hgb=True), *["linear"] * is_small, *below("quanting", by_level)]

    def metrics(
        self, y: Any, predicted: Prediction, encoding: State, weight: Array | None, metadata: Metadata
    ) -> dict[str, float]:
        from sklearn.metrics import mean_pinball_loss

        truth = self._as_numbers(y)
        columns = predicted.labels.reshape(len(truth), -1)
        covered = truth[:, None] <= columns
        per_row = {"coverage": covered.mean(axis=1)}
        if len(self.shares) > 1:
            per_row |= {f"coverage_at_{q}": column for q, column in zip(self.shares, covered.T, strict=True)}
            per_row["interval_coverage"] = (columns.min(axis=1) <= truth) & covered.any(axis=1)
        aims = zip(self.shares, columns.T, strict=True)
        pinball = [mean_pinball_loss(truth, column, alpha=q, sample_weight=weight) for q, column in aims]
        means = {name: float(np.average(values, weights=weight)) for name, values in per_row.items()}
        return {"pinball": float(np.mean(pinball))} | means

    def constant(self, problem: Problem) -> Prediction:
        weight = problem.importance
        if not weight.any():
            return Prediction(labels=self.uncross(np.zeros(len(self.shares))))
        quantiles = np.quantile(problem.y, self.shares, weights=weight, method="inverted_cdf")
        return Prediction(labels=self.uncross(quantiles))

    @property
    def loss_name(self) -> str:
        return "pinball loss"

    def row_losses(self, problem: Problem, prediction: Prediction) -> Array:
        q = np.array(self.shares)
        shortfall = problem.y[:, None] - prediction.labels.reshape(problem.n_rows, -1)
        return np.asarray(np.maximum(q * shortfall, (q - 1) * shortfall).mean(axis=1))

    @classmethod
    def solved_by(cls, estimator: Any) -> bool:
        return False  # nothing in a regressor's tags says which quantile it aims at, if any

    def estimator_offers(self, estimator: Any) -> frozenset[str]:
        aim, loss = getattr(estimator, "quantile", None), getattr(estimator, "loss", "quantile")
        if hasattr(estimator, "boosting_type"):  # LightGBM has its own names for them
            aim, loss = getattr(estimator, "alpha", None), estimator.objective
        if aim is not None and (aim not in (self.q, *self.shares) or loss != "quantile"):
            raise ValueError(
                f"it must aim at the kind's quantile; leave out its own, and write {self.name}(q=...)"
            )
        return super().estimator_offers(estimator)

    def ask_estimator(self, estimator: Any, X: Any, want: Want, n_classes: int) -> Array:
        return self.uncross(as_array(estimator.predict(X), dtype=np.float64))
