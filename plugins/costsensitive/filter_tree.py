from dataclasses import dataclass

import numpy as np

from redcomp.plugin import Models, Prediction, Problem, Rounds, Stage, hookimpl

from .._shared.games import game
from .._shared.trees import bracket, descend


@dataclass(frozen=True)
class FilterTree(Stage):
    """A knockout tournament, trained from the bottom: each match is between the fitted winners below it.

    Beygelzimer, Langford and Ravikumar (2009), Error-correcting tournaments.
    """

    name, source, target = "filter_tree", "costsensitive", "asymmetric"
    gives = ()

    @hookimpl
    def transform_data(self, problem: Problem) -> Rounds:
        # Later matches need only what a slot's winner costs, so rows with equal costs are not asked.
        cost = dict(enumerate(problem.y.T))
        levels = bracket(problem.n_classes)
        for level in levels:
            models = yield (
                game(problem, cost[m.left], cost[m.right], m.name(problem.classes)) for m in level
            )
            if level is levels[-1]:
                return
            for match, model in zip(level, models, strict=True):
                left, right = cost.pop(match.left), cost.pop(match.right)
                rows = np.flatnonzero(left != right)
                won_by_right = rows[(yield model.ask(problem.derive(rows=rows)))]
                cost[match.slot] = left.copy()
                cost[match.slot][won_by_right] = right[won_by_right]

    @hookimpl
    def transform_prediction(self, models: Models, problem: Problem) -> Rounds:
        return Prediction(labels=(yield from descend(models, problem)))
