from collections.abc import Iterator
from dataclasses import dataclass
from typing import Annotated

from redcomp.plugin import Guarantee, Kind, Number, Problem, Range, hookimpl

from ._committee import Resampling


@dataclass(frozen=True)
class Bagging(Resampling):
    """Train `members` models, each on rows drawn with replacement, and let them vote or average them.

    Breiman (1996), Bagging predictors.
    """

    members: Annotated[int, Range(1)] = 11

    name = "bagging"

    @hookimpl
    def transform_data(self, problem: Problem, replay: bool) -> Iterator[Problem]:
        n = problem.n_rows
        for _ in range(self.members):
            yield problem.derive(rows=None if replay else problem.rng.integers(n, size=n))

    @hookimpl
    def guarantee(self, k: Number, kind: Kind) -> Guarantee:
        return kind.combined_guarantee(self.members, k)
