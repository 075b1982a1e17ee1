from dataclasses import dataclass

import numpy as np

from redcomp.plugin import Guarantee, Number, Problem, check_table_size, hookimpl
from redcomp.plugin.kit.scores import one_hot

from .kind import Abstain, ByCost


@dataclass(frozen=True)
class RejectClass(ByCost):
    """Passing is one more class, which has its cost on every row. A wrong class costs 1."""

    name, source, target = "reject_class", "abstain", "costsensitive"
    gives = ()

    @hookimpl
    def transform_data(self, problem: Problem, kind: Abstain) -> Problem:
        check_table_size(
            "reject_class's costs", problem.n_rows, problem.n_classes + 1, instead="chow needs none"
        )
        costs = np.column_stack(
            [~one_hot(problem.y, problem.n_classes), np.full(problem.n_rows, kind.pass_cost)]
        )
        return problem.derive(y=costs, classes=[*problem.classes, "(pass)"])

    @hookimpl
    def guarantee(self, k: Number) -> Guarantee:
        return Guarantee.linear(1, consistent=True, mass=1, models=1, classes=k + 1)
