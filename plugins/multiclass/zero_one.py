from dataclasses import dataclass

import numpy as np

from redcomp.plugin import Guarantee, Problem, Stage, hookimpl

from .._shared.scores import one_hot


@dataclass(frozen=True)
class ZeroOne(Stage):
    """The true class costs 0, and every other class 1."""

    name, source, target = "zero_one", "multiclass", "costsensitive"

    @hookimpl
    def transform_data(self, problem: Problem) -> Problem:
        return problem.derive(y=(~one_hot(problem.y, problem.n_classes)).astype(np.float32))

    @hookimpl
    def guarantee(self) -> Guarantee:
        return Guarantee.linear(1, consistent=True, mass=1, models=1, facts={"zero_one": True})
