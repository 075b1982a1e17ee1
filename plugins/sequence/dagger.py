from dataclasses import dataclass

import numpy as np

from redcomp.plugin import Problem, Rounds

from ._learning_to_search import LearningToSearch
from ._trajectories import Trajectories


@dataclass(frozen=True)
class Dagger(LearningToSearch):
    """Label a row from its features and the `history` answers before it, and learn from past mistakes.

    The first of the `rounds` trains on true histories. Each later one runs the latest policy, adds the
    states that it visits to those gathered so far, and trains on them all.

    Ross, Gordon and Bagnell (2011), A reduction of imitation learning and structured prediction to
    no-regret online learning.
    """

    name = "dagger"
    adds = ("columns", "costs")

    def __post_init__(self) -> None:
        if self.n_policies == 1:
            object.__setattr__(self, "adds", ("columns",))

    def train(self, problem: Problem, steps: Trajectories) -> Rounds:
        answers, visited = problem.y, []
        for number in range(1, self.n_policies + 1):
            visited.append(np.column_stack([np.arange(problem.n_rows), steps.histories(answers)]))
            # Most states recur in every round. As one row with a count, they keep the problem from growing.
            states, visits = np.unique(np.vstack(visited), axis=0, return_counts=True)
            is_last = number == self.n_policies
            cost = None if (visits == number).all() else visits.astype(np.float64)
            policy = yield steps.states(states[:, 1:], states[:, 0], cost=cost, keep=is_last)
            if is_last:
                return policy
            answers = yield from steps.roll_in(policy)
