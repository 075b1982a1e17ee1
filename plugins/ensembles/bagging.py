from collections.abc import Iterator
from dataclasses import dataclass
from typing import Annotated

from redcomp.plugin import Guarantee, Kind, Number, Problem, Range, hookimpl

from ._committee import Committee


@dataclass(frozen=True)
class Bagging(Committee):
    """Train `members` models, each on rows drawn with replacement, and let them vote or average them.

    Breiman (1996), Bagging predictors.
    """

    members: Annotated[int, Range(1)] = 11

    name = "bagging"

    @classmethod
    def accepts(cls, kind: type[Kind]) -> bool:
        return kind.group_metadata not in kind.metadata  # drawing rows would tear groups apart

    @hookimpl
    def transform_data(self, problem: Problem, replay: bool) -> Iterator[Problem]:
        n = problem.n_rows
        for _ in range(self.members):
            yield problem.derive(rows=None if replay else problem.rng.integers(n, size=n))

    @hookimpl
    def guarantee(self, k: Number, kind: Kind) -> Guarantee:
        return kind.combined_guarantee(self.members, k)
