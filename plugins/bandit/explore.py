from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Annotated, Literal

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
    Stage,
    State,
    Want,
    hookimpl,
)
from redcomp.plugin.kit.running import bootstraps
from redcomp.plugin.kit.scores import count_votes, one_hot

from .._shared import softmax

_EPSILONS = {"greedy": 0.05, "bagging": 0.01}  # without any, these would give some actions no chance


@dataclass(frozen=True)
class Explore(Stage):
    """Gives every action a chance, for `choose` to draw by. `predict` still gives the best action.

    `greedy` takes the best action. `softmax` goes by exp(score / `temperature`). `bagging` follows one of
    `members` policies, each trained on its own draw of the rows. `squarecb` gives an action whose score is
    short of the best by g the chance 1 / (k + `gamma`·√rows·g). With the chance `epsilon`, any of them draws
    uniformly instead; by default 0.05 for greedy, 0.01 for bagging and otherwise 0.

    Bietti, Agarwal and Langford (2021), A contextual bandit bake-off.
    Foster and Rakhlin (2020), Beyond UCB: optimal and efficient contextual bandits with regression oracles.
    """

    method: Literal["greedy", "softmax", "bagging", "squarecb"] = "greedy"
    epsilon: Annotated[float, Range(0, 1)] | None = None
    temperature: Annotated[float, Range(0, strict=True)] = 0.1
    members: Annotated[int, Range(1)] = 5
    gamma: Annotated[float, Range(0, strict=True)] = 10.0

    name, source, target = "explore", "bandit", "same"
    makes = ("probabilities", "choices")
    followed_by = "direct"
    streams = takes_late_classes = True

    def __post_init__(self) -> None:
        for name, method in {"temperature": "softmax", "members": "bagging", "gamma": "squarecb"}.items():
            if self.method != method and getattr(self, name) != getattr(Explore, name):
                raise ValueError(f"only {method} takes {name}; add method={method}, or remove {name}")

    @property
    def needs(self) -> str:
        return "scores" if self.method in ("softmax", "squarecb") else "labels"

    @hookimpl
    def transform_data(self, problem: Problem, state: State, replay: bool) -> Iterator[Problem]:
        if not replay:
            state["rows"] = state.get("rows", 0.0) + float(problem.importance.sum())
        if self.method != "bagging" or replay:
            return (problem.derive() for _ in range(self._n_policies))
        return (problem.derive(rows=rows) for rows in bootstraps(problem, state, self.members))

    @hookimpl
    def transform_prediction(
        self, predictions: Predictions, problem: Problem, kind: Kind, state: State, want: Want
    ) -> Prediction:
        k = problem.n_classes
        if want == "probabilities":
            epsilon = _EPSILONS.get(self.method, 0) if self.epsilon is None else self.epsilon
            return Prediction(
                probabilities=(1 - epsilon) * self._chances(predictions, k, state) + epsilon / k
            )
        if self.method == "bagging":
            return kind.combine(predictions, want, k)
        return Prediction(**{want: predictions.get(want)[:, 0]})

    @hookimpl
    def guarantee(self, k: Number, kind: Kind) -> Guarantee:
        alone = Guarantee.linear(1, consistent=True, mass=1, models=1)
        claims = kind.combined_guarantee(self.members, k) if self.method == "bagging" else alone
        return replace(claims, note="its bound is on the best action, and not on the actions that it draws")

    @property
    def _n_policies(self) -> int:
        return self.members if self.method == "bagging" else 1

    def _chances(self, predictions: Predictions, k: int, state: State) -> Array:
        if self.needs == "labels":
            return count_votes(predictions.labels, k) / self._n_policies
        scores = predictions.scores[:, 0]
        gaps = scores.max(axis=1, keepdims=True) - scores
        if self.method == "softmax":
            return softmax(-np.minimum(gaps / self.temperature, 30))  # so that none is 0
        is_best = one_hot(gaps.argmin(axis=1), k)
        others = np.where(is_best, 0, 1 / (k + self.gamma * np.sqrt(state["rows"]) * gaps))
        return np.where(is_best, 1 - others.sum(axis=1, keepdims=True), others)
