"""A bandit problem's `y`, and the costs that can be estimated from it."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from redcomp.plugin import Array, Bound, Guarantee, Number, Problem, check_table_size

MIDDLE = 0.5
IN_EXPECTATION = "in expectation over the logging, given true propensities, positive for every action"


class Log(NamedTuple):
    """The columns of `y`. The training rewards span 0 to 1. Action -1 is one that training never saw."""

    action: Array
    reward: Array
    propensity: Array

    @classmethod
    def of(cls, problem: Problem) -> Log:
        action, reward, propensity = problem.y.T
        return cls(action.astype(np.intp), reward, propensity)

    @property
    def advantage(self) -> Array:
        """The logged action's estimated lead over any other, when every reward is guessed to be ½."""
        return np.where(self.action < 0, 0, (self.reward - MIDDLE) / self.propensity)


def action_table(problem: Problem, values: Array | float) -> Array:
    """A number for each row and action."""
    instead = "offset_tree trains without one"
    check_table_size("a table of all actions' rewards", problem.n_rows, problem.n_classes, instead=instead)
    return np.full((problem.n_rows, problem.n_classes), values, dtype=np.float64)


def estimated_costs(problem: Problem, guess: Array | float) -> Array:
    """How far each action's estimated reward falls short of its row's best.

    The estimate is the guess, corrected where the action was taken. It is unbiased whatever the guess.
    """
    log = Log.of(problem)
    rewards = action_table(problem, guess)
    rows = np.flatnonzero(log.action >= 0)
    taken = rows, log.action[rows]
    rewards[taken] += (log.reward[rows] - rewards[taken]) / log.propensity[rows]
    costs: Array = rewards.max(axis=1, keepdims=True) - rewards
    return costs


def unbiased_guarantee(estimated_loss: float | None, side_models: Number = None) -> Guarantee:
    """The claims of a stage that hands down unbiased costs, or in an audit those for its own estimate.

    Two unbiased estimates differ on any one log, so an audit can say nothing of regret.
    """
    if estimated_loss is None:
        note = f"its bound is on regret, {IN_EXPECTATION}; costs range up to 1/propensity"
        return Guarantee(None, Bound(1), True, mass=1, models=1, side_models=side_models, note=note)
    return Guarantee(Bound(1), mass=1, expected_loss=estimated_loss)
