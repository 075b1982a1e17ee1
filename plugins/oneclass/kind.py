import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from redcomp.plugin import (
    Array,
    Bound,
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
    formula,
)
from redcomp.plugin.kit import pictures
from redcomp.plugin.kit.columns import one_column
from redcomp.plugin.kit.scores import complete_yes_no

from .._shared import Folds, Metadata, Share
from ..binary._cutoffs import areas
from ._labels import normal_rows
from ._threshold import NO_MODEL, Fit, find_threshold


@dataclass(frozen=True)
class OneClass(Kind):
    """Normal (+1) or anomalous (-1), learned from normal rows alone.

    `reject` is the share of fresh normal rows to call anomalous. Labels serve only to score, and
    `anomaly` names the anomalous one. Inside the stack `y` and the labels are booleans, true for normal;
    a higher score is more normal, and is the logarithm of a density where the learner has one.
    """

    reject: Share = 0.05
    anomaly: Any = None

    name = "oneclass"
    aliases = ("anomaly_detection", "novelty")
    defaults: ClassVar[tuple[str, ...]] = ("outliers", "costing")
    contenders = ("{gaussian, mixture, kmeans, knn, svm, forest}", "outliers -> binary(svm)")
    default_learner = "gaussian"
    supervised = False
    losses = ("normal_rejected",)

    def encode(self, problem: Problem, y: Any, encoding: State, metadata: Metadata) -> Problem:
        return problem.derive(y=self._normal_rows(y, problem.n_rows))

    def calibrate(self, problem: Problem, encoding: State, fit: Fit) -> None:
        encoding["offset"] = find_threshold(problem, self.reject, fit)

    def decoded_from(self, want: Want) -> Want:
        return "scores"

    def decode(self, values: Any, want: Want, encoding: State) -> Any:
        margins = values - encoding["offset"]
        return np.where(margins >= 0, 1, -1) if want == "labels" else margins

    def offers(self, below: frozenset[str]) -> frozenset[str]:
        return frozenset({"labels", "scores"})

    def attributes(self, encoding: State) -> dict[str, Any]:
        return {"offset_": encoding["offset"]}

    def picture(self, problem: Problem, y: Any, ask: Callable[[Want], Array]) -> Picture | None:
        return pictures.roc(~self._normal_rows(y, problem.n_rows), -ask("scores"), "anomalies")

    def update_tags(self, tags: Any) -> None:
        tags.estimator_type = "outlier_detector"

    def metrics(
        self, y: Any, predicted: Prediction, encoding: State, weight: Array | None, metadata: Metadata
    ) -> dict[str, float]:
        is_rejected = predicted.labels < 0
        normal = self._normal_rows(y, len(is_rejected))
        weight = np.ones(len(normal)) if weight is None else weight
        shares = {
            name: float(np.average(is_rejected[rows], weights=weight[rows]))
            for name, rows in (("normal_rejected", normal), ("anomalies_rejected", ~normal))
            if weight[rows].any()
        }
        if y is None or predicted.scores is None:
            return shares
        if len(shares) < 2:  # `score` must not turn into another metric on such a fold
            lacking = "anomaly" if "normal_rejected" in shares else "normal row"
            warnings.warn(f"the labels mark no {lacking}, so roc_auc is not defined", stacklevel=4)
            return {"roc_auc": np.nan} | shares
        return areas(~normal, -predicted.scores, weight) | shares

    def training_rows(self, y: Any) -> Array | None:
        return normal_rows(y, self.anomaly)

    def folds(self, y: Any, metadata: Metadata, n_folds: int, seed: int) -> Folds:
        """Every row is tested once, with the anomalies spread evenly; only normal rows train."""
        normal = normal_rows(y, self.anomaly)
        if normal.sum() < n_folds:
            raise ValueError(f"{n_folds} folds need as many normal rows, but there are {normal.sum()}")
        shuffled = np.random.default_rng(seed).permutation(len(normal))
        fold = np.empty(len(normal), dtype=np.intp)
        fold[shuffled[np.argsort(normal[shuffled], kind="stable")]] = np.arange(len(normal)) % n_folds
        return [(np.flatnonzero(normal & (fold != n)), np.flatnonzero(fold == n)) for n in range(n_folds)]

    def read_targets(self, columns: Any) -> Any:
        labels, what = one_column(columns, self.name)
        if (
            normal_rows(labels, self.anomaly, what).all()
            and len(set(labels)) > 1
            and self.anomaly is not None
        ):
            warnings.warn(
                f"{what} has no label {self.anomaly!r}, so every row counts as normal", stacklevel=2
            )
        return labels

    def adopt(self, problem: Problem) -> None:
        problem.y, problem.classes = problem.y.astype(bool, copy=False), ()

    def complete(self, prediction: Prediction, want: Want, n_classes: int) -> None:
        complete_yes_no(prediction, want)

    def is_settled(self, problem: Problem) -> bool:
        return False

    def constant(self, problem: Problem) -> Prediction:
        return Prediction(labels=np.array([True]), scores=np.array([NO_MODEL]))

    def combine(self, predictions: Predictions, want: Want, n_classes: int) -> Prediction:
        """The mean score of the members that learned something. Their labels reject by a strict majority."""
        if want == "labels":
            return Prediction(labels=np.average(predictions.labels, 1, predictions.weights) >= 0.5)
        scores, weights = predictions.scores, predictions.weights
        counts = (scores != NO_MODEL) * (1.0 if weights is None else weights)
        total, mass = (scores * counts).sum(axis=1), counts.sum(axis=1)
        return Prediction(scores=np.divide(total, mass, out=np.full(len(scores), NO_MODEL), where=mass > 0))

    @property
    def loss_name(self) -> str:
        return "uncalibrated false alarm rate"

    def row_losses(self, problem: Problem, prediction: Prediction) -> Array:
        return np.asarray(problem.y & ~prediction.labels, dtype=np.float64)

    def row_masses(self, problem: Problem) -> Array:
        """Training says nothing about real anomalies, so no guarantee counts them."""
        return np.asarray(problem.importance * problem.y)

    def combined_guarantee(self, n_models: Number, k: Number) -> Guarantee:
        majority = formula("⌊{}/2⌋", lambda n: n // 2, n_models) + 1
        note = "for the members' own thresholds; reject= sets another on their mean score"
        return Guarantee(Bound(n_models / majority), mass=n_models, models=n_models, note=note)

    def sample(self, rng: np.random.Generator, n_rows: int, k: int) -> tuple[Any, dict[str, Any]]:
        return np.ones(n_rows, dtype=np.intp), {}

    @classmethod
    def solved_by(cls, estimator: Any) -> bool:
        from sklearn.base import is_outlier_detector

        return bool(is_outlier_detector(estimator)) and hasattr(estimator, "score_samples")

    def estimator_offers(self, estimator: Any) -> frozenset[str]:
        return frozenset({"labels", "scores"})

    def estimator_targets(self, y: Any) -> Any:
        return None

    def ask_estimator(self, estimator: Any, X: Any, want: Want, n_classes: int) -> Array:
        if want == "labels":
            return as_array(estimator.predict(X) > 0)
        return as_array(estimator.score_samples(X), dtype=np.float64)

    def _normal_rows(self, y: Any, n_rows: int) -> Array:
        return np.ones(n_rows, dtype=bool) if y is None else normal_rows(y, self.anomaly)
