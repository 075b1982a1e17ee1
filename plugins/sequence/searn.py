from dataclasses import dataclass
from typing import Annotated

import numpy as np

from redcomp.plugin import Array, Model, Problem, Range, Rounds

from ._learning_to_search import LearningToSearch
from ._trajectories import Trajectories


@dataclass(frozen=True)
class Searn(LearningToSearch):
    """Label a row from its features and the `history` answers before it, moving slowly off the true ones.

    Each of the `rounds` trains on the states that a mixture of policies visits, and then mixes the new
    policy in with probability `beta`. The mixture starts as the true labels. The last policy predicts.

    Daumé, Langford and Marcu (2009), Search-based structured prediction.
    """

    beta: Annotated[float, Range(0, 1)] = 0.5

    name = "searn"

    def train(self, problem: Problem, steps: Trajectories) -> Rounds:
        policies: list[Model] = []
        for number in range(1, self.n_policies + 1):
            drawn = self._draw(problem, len(policies))
            answers = yield from steps.roll_in_mixture(policies, drawn, problem.y)
            policy = yield steps.states(steps.histories(answers), keep=number == self.n_policies)
            policies.append(policy)
        return policy

    def _draw(self, problem: Problem, n_policies: int) -> Array:
        """The policy that acts at each row, or -1 for the reference."""
        acting = np.full(problem.n_rows, -1)
        for policy in range(n_policies):
            acting[problem.rng.random(problem.n_rows) < self.beta] = policy
        return acting
