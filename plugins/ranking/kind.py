from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from redcomp.plugin import (
    Array,
    Bound,
    Features,
    Guarantee,
    Kind,
    Number,
    Picture,
    Prediction,
    Problem,
    State,
    Want,
)

from .._shared import pictures
from .._shared.classification import stratified_folds
from ._measures import misordered, ndcg, pairwise_accuracy, stakes


@dataclass(frozen=True)
class Ranking(Kind):
    """A score for each row, so that the more relevant rows of a group come first.

    Inside the stack `y` is the relevance, the labels are the scores, and there are always groups. The loss is
    the gap in relevance, summed over the misordered pairs of each group.
    """

    name = "ranking"
    defaults: ClassVar[tuple[str, ...]] = ("pairs", "pointwise")
    contenders = ("pairs -> {logistic, ridge}", "pointwise -> {ridge, hgb}")
    default_learner = "logistic"
    metadata = predict_metadata = nominal_metadata = ("groups",)

    def view(self, X: Any, metadata: Mapping[str, Any]) -> Features:
        features = Features(X)
        features.groups = _group_numbers(metadata, features.n_rows)
        return features

    def encode(self, problem: Problem, y: Any, encoding: State, metadata: Mapping[str, Any]) -> Problem:
        return problem.derive(y=_as_relevance(y))

    def offers(self, below: frozenset[str]) -> frozenset[str]:
        return frozenset({"labels"})

    def picture(self, problem: Problem, y: Any, ask: Callable[[Want], Array]) -> Picture | None:
        return pictures.against_truth(problem.y, ask("labels"))

    def update_tags(self, tags: Any) -> None:
        tags.target_tags.required = tags.target_tags.positive_only = True

    def metrics(
        self,
        y: Any,
        predicted: Prediction,
        encoding: State,
        weight: Array | None,
        metadata: Mapping[str, Any],
    ) -> dict[str, float]:
        y = _as_relevance(y)
        weight = np.ones(len(y)) if weight is None else weight
        y, scores, groups, weight = (a[weight > 0] for a in (y, predicted.labels, metadata["groups"], weight))
        return {
            "ndcg_at_10": ndcg(y, scores, groups, weight, depth=10),
            "pairwise_accuracy": pairwise_accuracy(y, scores, groups, weight),
        }

    def folds(
        self, y: Any, metadata: Mapping[str, Any], n_folds: int, seed: int
    ) -> Iterable[tuple[Array, Array]]:
        from sklearn.model_selection import GroupKFold

        if metadata.get("groups") is None:
            return stratified_folds(_as_relevance(y), n_folds, seed)
        groups = _group_numbers(metadata, len(y))
        if (n_groups := groups.max() + 1) < n_folds:
            raise ValueError(f"folds keep groups whole, so {n_folds} folds need more groups than {n_groups}")
        return list(GroupKFold(n_folds, shuffle=True, random_state=seed).split(groups, groups=groups))

    def read_targets(self, columns: Any) -> Any:
        if columns.shape[1] != 1:
            raise ValueError(f"{self.name} takes one target column, but got {columns.shape[1]}")
        return _as_relevance(columns.iloc[:, 0], f"the column {columns.columns[0]!r}", columns.index)

    def adopt(self, problem: Problem) -> None:
        problem.y, problem.classes = problem.y.astype(np.float64, copy=False), ()

    @property
    def loss_name(self) -> str:
        return "pairwise loss"

    def row_masses(self, problem: Problem) -> Array:
        return stakes(problem.y, groups_of(problem), problem.importance)

    def row_losses(self, problem: Problem, prediction: Prediction) -> Array:
        masses = self.row_masses(problem)
        lost = misordered(problem.y, prediction.labels, groups_of(problem), problem.importance)
        return np.asarray(np.divide(lost, masses, out=np.zeros(len(lost)), where=masses > 0))

    def combined_guarantee(self, n_models: Number, k: Number) -> Guarantee:
        # One model with large scores can outweigh the rest, but the mean errs only where some model does.
        return Guarantee(Bound(n_models), consistent=True, mass=n_models, models=n_models)

    def sample(self, rng: np.random.Generator, n_rows: int, k: int) -> tuple[Any, dict[str, Any]]:
        return rng.integers(k, size=n_rows), {"groups": rng.integers(1 + n_rows // 6, size=n_rows)}


def groups_of(problem: Problem) -> Array:
    return np.zeros(problem.n_rows, dtype=np.intp) if problem.groups is None else problem.groups


def _group_numbers(metadata: Mapping[str, Any], n_rows: int) -> Array:
    import pandas as pd

    if (groups := metadata.get("groups")) is None:
        return np.zeros(n_rows, dtype=np.intp)
    if np.shape(groups) != (n_rows,):
        raise ValueError(
            f"groups must name the group of each of {n_rows} rows, but has shape {np.shape(groups)}"
        )
    numbers: Array = pd.factorize(np.asarray(groups, dtype=object))[0]
    if (numbers < 0).any():
        raise ValueError(f"groups has a missing value in row {numbers.argmin()}")
    return numbers


def _as_relevance(y: Any, what: str = "y", row_names: Any = None) -> Array:
    import pandas as pd
    from sklearn.utils import column_or_1d

    cells = column_or_1d(y, warn=True)
    if cells.dtype.kind in "mM":
        raise ValueError(f"{what} holds dates or times, but relevance is a number")
    relevance: Array = pd.to_numeric(cells, errors="coerce").astype(np.float64)
    if (is_bad := ~np.isfinite(relevance) | (relevance < 0)).any():
        row = int(is_bad.argmax())
        cell = cells[row : row + 1].tolist()[0]
        found = "a missing value (NaN)" if pd.isna(cell) is True or cell == "" else repr(cell)
        raise ValueError(
            f"relevance is a finite number, 0 or more, but {what} has {found} "
            f"in row {row if row_names is None else row_names[row]}"
        )
    return relevance
