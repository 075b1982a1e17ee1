from dataclasses import dataclass

import numpy as np

from redcomp.plugin import Guarantee, Problem, Stage, check_table_size, hookimpl
from redcomp.plugin.kit.scores import one_hot


@dataclass(frozen=True)
class ZeroOne(Stage):
    """The true class costs 0, and every other class 1."""

    name, source, target = "zero_one", "multiclass", "costsensitive"

    @hookimpl
    def transform_data(self, problem: Problem) -> Problem:
        instead = "dichotomy is a tree over the classes that needs none"
        check_table_size("zero_one's costs", problem.n_rows, problem.n_classes, cell_bytes=4, instead=instead)
        return problem.derive(y=(~one_hot(problem.y, problem.n_classes)).astype(np.float32))

    @hookimpl
    def guarantee(self) -> Guarantee:
        return Guarantee.linear(1, consistent=True, mass=1, models=1, facts={"zero_one": True})
