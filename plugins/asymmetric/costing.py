from collections.abc import Iterator
from dataclasses import dataclass
from typing import Annotated

from redcomp.plugin import Guarantee, Kind, Number, Problem, Range, hookimpl

from ..ensembles._committee import Resampling


@dataclass(frozen=True)
class Costing(Resampling):
    """Keep each row with a chance in proportion to its cost, train without weights, and vote over `draws`.

    Zadrozny, Langford and Abe (2003), Cost-sensitive learning by cost-proportionate example weighting.
    """

    draws: Annotated[int, Range(1)] = 11

    name, source, target = "costing", "asymmetric", "binary"
    variants = ("draws=4",)
    aliases = ("rejection_sampling",)
    removes = ("costs", "class_costs")

    @hookimpl
    def transform_data(self, problem: Problem, replay: bool) -> Iterator[Problem]:
        chance = problem.importance / problem.importance.max()
        for _ in range(self.draws):
            if replay:
                yield problem.derive()
            else:
                yield problem.derive(rows=problem.rng.random(problem.n_rows) < chance, weighted=False)

    @hookimpl
    def guarantee(self, k: Number, kind: Kind) -> Guarantee:
        return kind.combined_guarantee(self.draws, k)


@dataclass(frozen=True)
class CostingInPlace(Costing):
    """The same for a weighted problem of any other kind, whose sub-problems keep that kind."""

    source, target, primary = "any", "same", False
