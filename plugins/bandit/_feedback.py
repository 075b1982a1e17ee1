"""The logged feedback: checks on it, its form as a problem's `y`, and the costs that it estimates."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from redcomp.plugin import (
    Array,
    Bound,
    Evidence,
    Guarantee,
    Number,
    Problem,
    Stage,
    check_table_size,
    hookimpl,
)
from redcomp.plugin.kit.columns import as_vector, finite_numbers
from redcomp.plugin.kit.labels import covering, distinct

from .._shared import Metadata

MIDDLE = 0.5
IN_EXPECTATION = "in expectation over the logging, given true propensities, positive for every action"


class Feedback(NamedTuple):
    """The columns of `y`. The training rewards span 0 to 1. Action -1 is one that training never saw."""

    action: Array
    reward: Array
    propensity: Array

    @classmethod
    def of(cls, problem: Problem) -> Feedback:
        action, reward, propensity = problem.y.T
        return cls(action.astype(np.intp), reward, propensity)

    @property
    def advantage(self) -> Array:
        """The logged action's estimated lead over any other, when every reward is guessed to be ½."""
        return np.where(self.action < 0, 0, (self.reward - MIDDLE) / self.propensity)


def read_propensities(metadata: Metadata) -> Array:
    chances = finite_numbers(_required(metadata, "propensity"), "bandit takes finite numbers", "propensity")
    if len(bad := np.flatnonzero((chances <= 0) | (chances > 1))):
        raise ValueError(
            "a propensity is the chance with which the logged action was taken, so it must be above 0 and "
            f"at most 1, but one is {float(chances[bad[0]])}"
        )
    return chances


def read_actions(metadata: Metadata) -> Array:
    import pandas as pd

    actions = as_vector(_required(metadata, "action"), "action")
    if len(missing := np.flatnonzero(pd.isna(actions))):
        raise ValueError(f"action has a missing value in row {missing[0]}")
    return actions


def find_actions(logged: Array, declared: Sequence[Any] | None) -> Array:
    """The sorted actions: those declared, which must cover the log, or else those in it."""
    return distinct(
        logged if declared is None else covering(declared, logged, "the log has the action", "among actions")
    )


def _required(metadata: Metadata, name: str) -> Any:
    if metadata.get(name) is None:
        raise ValueError(
            f"bandit needs each row's {name}: pass {name}= to fit and score, or --{name} COL on the command "
            "line. Model selection passes it on under sklearn.set_config(enable_metadata_routing=True)"
        )
    return metadata[name]


def action_table(problem: Problem, values: Array | float) -> Array:
    """A number for each row and action."""
    instead = "offset_tree trains without one"
    check_table_size("a table of all actions' rewards", problem.n_rows, problem.n_classes, instead=instead)
    return np.full((problem.n_rows, problem.n_classes), values, dtype=np.float64)


def estimated_costs(problem: Problem, guess: Array | float) -> Array:
    """How far each action's estimated reward falls short of its row's best.

    The estimate is the guess, corrected where the action was taken. It is unbiased whatever the guess.
    """
    log = Feedback.of(problem)
    rewards = action_table(problem, guess)
    rows = np.flatnonzero(log.action >= 0)
    taken = rows, log.action[rows]
    rewards[taken] += (log.reward[rows] - rewards[taken]) / log.propensity[rows]
    return np.asarray(rewards.max(axis=1, keepdims=True) - rewards)


class UnbiasedCosts(Stage):
    """Hands down costs from `estimated_costs`. A subclass supplies the guess."""

    source, target = "bandit", "costsensitive"

    def side_models(self, k: Number) -> Number:
        return None

    @hookimpl
    def guarantee(self, k: Number, evidence: Evidence | None) -> Guarantee:
        if evidence is not None:  # one log cannot show a bias, so an audit has nothing to check
            return Guarantee(mass=1)
        note = f"its bound is on regret, {IN_EXPECTATION}; costs range up to 1/propensity"
        return Guarantee(None, Bound(1), True, mass=1, models=1, side_models=self.side_models(k), note=note)
