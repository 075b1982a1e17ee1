from dataclasses import dataclass

from redcomp.plugin import Guarantee, Problem, Stage, hookimpl


@dataclass(frozen=True)
class Flat(Stage):
    """One class for each whole path. It ignores the tree."""

    name, source, target = "flat", "hierarchical", "multiclass"
    gives = ("scores", "probabilities")

    @hookimpl
    def transform_data(self, problem: Problem) -> Problem:
        return problem.derive(y=problem.y)

    @hookimpl
    def guarantee(self) -> Guarantee:
        return Guarantee.linear(1, consistent=True, mass=1, models=1)
