from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from redcomp.plugin import Evidence, Guarantee, Number, Problem, hookimpl
from redcomp.plugin.kit.bounds import cost_range

from .pairwise import Pairwise


@dataclass(frozen=True)
class WeightedAllPairs(Pairwise):
    """As `pairwise`, with each step up in a row's costs divided by the number of classes below that step.

    Beygelzimer, Dani, Hayes, Langford and Zadrozny (2005), Error limiting reductions between classification
    tasks.
    """

    name = "wap"
    aliases = ("weighted_all_pairs",)

    @hookimpl
    def transform_data(self, problem: Problem) -> Iterator[Problem]:
        order = problem.y.argsort(axis=1)
        steps = np.diff(np.take_along_axis(problem.y, order, axis=1)) / np.arange(1, problem.n_classes)
        values = np.zeros(problem.y.shape)
        np.put_along_axis(values, order[:, 1:], steps.cumsum(axis=1), axis=1)
        return super().transform_data(problem.derive(y=values))

    @hookimpl
    def guarantee(self, k: Number, facts: Mapping[str, Any], evidence: Evidence | None) -> Guarantee:
        # With two classes or 0/1 costs a row has only its first step, which is divided by 1.
        is_pairwise = k == 2 or bool(facts.get("zero_one"))
        mass = (k - 1) * cost_range(evidence)
        factor = mass if is_pairwise else 2 * mass
        return Guarantee.linear(factor, consistent=is_pairwise, mass=mass, models=k * (k - 1) / 2)
