from dataclasses import dataclass
from typing import Annotated, Literal

import numpy as np

from redcomp.plugin import (
    Array,
    Evidence,
    Guarantee,
    Models,
    Number,
    Prediction,
    Problem,
    Range,
    Rounds,
    Stage,
    State,
    hookimpl,
)

from ._outputs import output_problem, per_output_guarantee, values_seen
from .kind import Multioutput


@dataclass(frozen=True)
class Chain(Stage):
    """One multiclass problem per output, which also sees the outputs before it in `order`, one-hot.

    It trains on the true earlier values, or with `train_on=predictions` on the fitted models' answers.
    """

    order: Literal["given", "random"] | tuple[Annotated[int, Range(0)], ...] = "given"
    train_on: Literal["truth", "predictions"] = "truth"

    name, source, target, primary = "chain", "multioutput", "multiclass", False
    adds = ("columns",)
    gives = ()

    @hookimpl
    def transform_data(self, problem: Problem, state: State) -> Rounds:
        seen = state.setdefault("values", values_seen(problem))
        earlier = np.zeros((problem.n_rows, 0), dtype=bool)
        for output in state.setdefault("order", self._order(problem)):
            link, values = problem.derive(columns=earlier), seen[output]
            model = yield output_problem(link, output, values)
            answers = problem.y[:, output] if self.train_on == "truth" else values[(yield model.ask(link))]
            earlier = np.hstack([earlier, answers[:, None] == values])

    @hookimpl
    def transform_prediction(self, models: Models, problem: Problem, state: State) -> Rounds:
        labels = np.zeros((problem.n_rows, len(models)), dtype=np.intp)
        earlier = np.zeros((problem.n_rows, 0), dtype=bool)
        for output, model in zip(state["order"], models, strict=True):
            values = state["values"][output]
            labels[:, output] = values[(yield model.ask(problem.derive(columns=earlier)))]
            earlier = np.hstack([earlier, labels[:, [output]] == values])
        return Prediction(labels=labels)

    @hookimpl
    def guarantee(self, k: Number, kind: Multioutput, evidence: Evidence | None) -> Guarantee:
        # Scored on true prefixes, one mistake can spoil every later output at no further cost below.
        adds_up = self.train_on == "predictions" and kind.loss == "hamming"
        return per_output_guarantee(k, evidence, adds_up=adds_up)

    def _order(self, problem: Problem) -> Array:
        k = problem.n_classes
        if isinstance(self.order, str):
            return problem.rng.permutation(k) if self.order == "random" else np.arange(k)
        if sorted(self.order) != list(range(k)):
            raise ValueError(f"chain's order must list each of the outputs 0 to {k - 1} once")
        return np.array(self.order)
