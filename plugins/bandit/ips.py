from dataclasses import dataclass

import numpy as np

from redcomp.plugin import Evidence, Guarantee, Problem, Stage, hookimpl

from ._log import estimated_costs, unbiased_guarantee


@dataclass(frozen=True)
class InversePropensity(Stage):
    """Credit the logged action with its reward over its propensity, and the other actions with nothing.

    Rewards count from the lowest in the training rows.

    Horvitz and Thompson (1952), A generalization of sampling without replacement from a finite universe.
    """

    name, source, target = "ips", "bandit", "costsensitive"
    aliases = ("inverse_propensity",)

    @hookimpl
    def transform_data(self, problem: Problem) -> Problem:
        return problem.derive(y=estimated_costs(problem, guess=0))

    @hookimpl
    def guarantee(self, evidence: Evidence | None) -> Guarantee:
        if evidence is None:
            return unbiased_guarantee(None)
        problem = evidence.problem
        paid = np.take_along_axis(estimated_costs(problem, guess=0), evidence.predictions.labels, axis=1)
        return unbiased_guarantee(float(np.average(paid[:, 0], weights=problem.importance)))
