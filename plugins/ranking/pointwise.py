from dataclasses import dataclass

import numpy as np

from redcomp.plugin import Bound, Evidence, Guarantee, Kind, Problem, Stage, hookimpl

from .kind import groups_of


@dataclass(frozen=True)
class Pointwise(Stage):
    """Estimate each row's relevance by regression, and rank by the estimates.

    Cossock and Zhang (2006), Subset ranking using regression.
    """

    name, source, target = "pointwise", "ranking", "regression"
    gives = ()

    @hookimpl
    def transform_data(self, problem: Problem) -> Problem:
        estimates = problem.derive(rows=np.arange(problem.n_rows))
        estimates.features.groups = None  # below, every row stands alone
        return estimates

    @hookimpl
    def guarantee(self, kind: Kind, evidence: Evidence | None) -> Guarantee:
        note = "its error bound depends on the groups, so only an audit states it"
        error = evidence and _bound(kind, evidence.problem)
        return Guarantee(error, None, True, models=1, asked=1, note=note)


def _bound(kind: Kind, problem: Problem) -> Bound:
    """A misordered pair's gap is at most the sum of its two residuals; then apply Cauchy-Schwarz."""
    group_weights, mass = np.bincount(groups_of(problem), problem.importance), kind.row_masses(problem).sum()
    return Bound(root=float((group_weights**3).sum() * group_weights.sum() / mass**2) if mass else 0)
