"""What the stages that learn a policy, to label a sequence step by step, have in common."""

from dataclasses import dataclass
from typing import Annotated, ClassVar

import numpy as np

from redcomp.plugin import Guarantee, Models, Prediction, Problem, Range, Rounds, Stage, Want, hookimpl

from ._trajectories import Trajectories


@dataclass(frozen=True)
class LearningToSearch(Stage):
    """A subclass trains a policy in each round and keeps the last, which alone predicts.

    Under Hamming loss the reference policy answers the true label whatever came before, so every wrong
    action costs 1, and a step is a plain multiclass row.
    """

    rounds: Annotated[int, Range(1)] = 3
    history: Annotated[int, Range(0)] = 2

    source, target = "sequence", "multiclass"
    adds: ClassVar[tuple[str, ...]] = ("columns",)
    gives = ("scores", "probabilities")
    variants = ("rounds=1", "history=0")

    @property
    def n_policies(self) -> int:
        return self.rounds if self.history else 1  # with no history, every round would see the same rows

    def train(self, problem: Problem, steps: Trajectories) -> Rounds:
        """Run the rounds, and return the last policy."""
        raise NotImplementedError

    @hookimpl
    def transform_data(self, problem: Problem, replay: bool) -> Rounds:
        # The policy is kept twice: a replay must meet it once to walk, and again to be scored on that walk.
        steps = Trajectories(problem, self.history)
        if replay:
            nowhere = np.arange(0)
            walker = yield steps.states(steps.histories(problem.y, nowhere), nowhere)
            yield steps.states(steps.histories((yield from steps.roll_in(walker))))
        else:
            policy = yield from self.train(problem, steps)
            yield policy

    @hookimpl
    def transform_prediction(self, models: Models, problem: Problem, want: Want) -> Rounds:
        (walker, policy), steps = models, Trajectories(problem, self.history)
        answers = yield from steps.roll_in(walker)
        if want == "labels" and policy is walker:
            return Prediction(labels=answers)
        return Prediction(**{want: (yield policy.ask(steps.states(steps.histories(answers)), want))})

    @hookimpl
    def guarantee(self) -> Guarantee:
        note = "steps are scored on the policy's own trajectory, and regret against rules that read one row"
        return Guarantee.linear(1, consistent=True, mass=1, models=self.n_policies + 1, asked=1, note=note)
