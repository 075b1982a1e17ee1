from dataclasses import dataclass

from redcomp.plugin import Problem, Stage, hookimpl


@dataclass(frozen=True)
class Weighting(Stage):
    """Hand the costs to the learner as sample weights.

    Zadrozny, Langford and Abe (2003), Cost-sensitive learning by cost-proportionate example weighting.
    """

    name, source, target, needs = "weighting", "asymmetric", "binary", "weights"
    gives = ("scores", "probabilities")

    @hookimpl
    def transform_data(self, problem: Problem) -> Problem:
        return problem.derive()
