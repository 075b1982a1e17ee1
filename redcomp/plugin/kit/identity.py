"""A stage for kinds that differ from another only in their codec or evaluation."""

from .. import Guarantee, Problem, Stage, hookimpl


class Identity(Stage):
    """Hands the problem down as it is, and its answers up. A subclass sets `name`, `source` and `target`."""

    gives = ("scores", "probabilities")

    @hookimpl
    def transform_data(self, problem: Problem) -> Problem:
        return problem.derive(y=problem.y)

    @hookimpl
    def guarantee(self) -> Guarantee:
        return Guarantee.linear(1, consistent=True, mass=1, models=1)
