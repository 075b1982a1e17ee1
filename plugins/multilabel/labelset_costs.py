from dataclasses import dataclass
from functools import partial
from typing import Any, Literal

import numpy as np
from scipy import sparse

from redcomp.plugin import (
    Array,
    Bound,
    Evidence,
    Guarantee,
    Number,
    Prediction,
    Predictions,
    Problem,
    Stage,
    State,
    Want,
    check_table_size,
    hookimpl,
)

from ._sets import count_sets, decode_sets, distinct_sets, f1, set_names
from .kind import Multilabel


@dataclass(frozen=True)
class LabelsetCosts(Stage):
    """One class for each candidate label set, which costs a row the `loss` of answering with that set.

    The candidates are the sets seen in training or all sets, of which k labels make 2^k.
    """

    loss: Literal["hamming", "f1"] = "hamming"
    candidates: Literal["seen", "all"] = "seen"

    name, source, target = "labelset_costs", "multilabel", "costsensitive"

    @hookimpl
    def transform_data(self, problem: Problem, state: State, replay: bool) -> Problem:
        if not replay:
            state["sets"] = self._candidates(problem)
        names = set_names(state["sets"], problem.classes)
        return problem.derive(y=self._costs(problem.y, state["sets"]), classes=names, name="label set")

    @hookimpl
    def transform_prediction(self, predictions: Predictions, state: State, want: Want) -> Prediction:
        return decode_sets(predictions, state["sets"], want)

    @hookimpl
    def guarantee(self, k: Number, kind: Multilabel, evidence: Evidence | None) -> Guarantee:
        # Each wrong label costs 1/k under the Hamming loss, and at least half of that under F1.
        factor = (1 if self.loss == "hamming" else 2) * (1 if kind.loss == "hamming" else k)
        least = 0.0
        if evidence:
            costs = self._costs(evidence.problem.y, evidence.state["sets"])
            least = np.average(costs.min(axis=1), weights=evidence.problem.importance)
        has_all = self.candidates == "all"
        is_consistent = has_all and self.loss == kind.loss
        return Guarantee(
            Bound(factor, remainder=factor * least),
            Bound(1) if is_consistent else None,
            consistent=is_consistent,
            mass=1,
            models=1,
            classes=count_sets(k),
            relays=True,
            note="" if has_all else "it covers only the label sets seen in training",
        )

    def _candidates(self, problem: Problem) -> Any:
        k = problem.n_classes
        # The costs are worked out from four tables of their size.
        check_size = partial(check_table_size, "the label sets' costs", max(problem.n_rows, k), cell_bytes=32)
        if self.candidates == "seen":
            seen = distinct_sets(problem.y)
            check_size(seen.shape[0], instead="use rakel")
            return seen
        check_size(2**k, instead="use candidates=seen")
        return sparse.csr_array(np.arange(2**k)[:, None] >> np.arange(k)[::-1] & 1, dtype=bool)

    def _costs(self, y: Any, sets: Any) -> Array:
        hits = (y.astype(np.float64) @ sets.T).toarray()
        sizes = y.sum(axis=1)[:, None] + sets.sum(axis=1)
        costs: Array = (sizes - 2 * hits) / y.shape[1] if self.loss == "hamming" else 1 - f1(hits, sizes, 1)
        return costs
