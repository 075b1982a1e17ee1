from collections.abc import Iterator
from dataclasses import dataclass, replace

from redcomp.plugin import Branch, Guarantee, Kind, Number, Problem, branches, hookimpl

from ._committee import Committee


@dataclass(frozen=True)
class Vote(Committee):
    """Solve the problem with each of the pipelines given, and let them vote or average them.

    A tie goes to the first class. Probabilities are the members' mean, if all of them give some.
    """

    members: tuple[Branch, ...] = branches()

    name, terminal = "vote", True

    @hookimpl
    def transform_data(self, problem: Problem) -> Iterator[Problem]:
        return (problem.derive(branch=member) for member in self.members)

    @hookimpl
    def guarantee(self, k: Number, kind: Kind) -> Guarantee:
        return replace(kind.combined_guarantee(len(self.members), k), models=1, asked=1)
