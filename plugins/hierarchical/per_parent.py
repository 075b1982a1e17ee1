from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from redcomp.plugin import (
    Evidence,
    Guarantee,
    Models,
    Number,
    Prediction,
    Problem,
    Rounds,
    Stage,
    State,
    Want,
    formula,
    hookimpl,
)

from ._forks import find_forks
from .kind import Hierarchical


@dataclass(frozen=True)
class PerParent(Stage):
    """One multiclass problem per parent, on the rows beneath it: which child, or does the path end here?

    Prediction descends from the root. Probabilities are products along the paths, so the likeliest path
    need not be the one that the descent reaches.
    """

    name, source, target = "per_parent", "hierarchical", "multiclass"
    gives = ("probabilities",)

    @hookimpl
    def transform_data(self, problem: Problem, kind: Hierarchical, state: State) -> Iterator[Problem]:
        forks = find_forks(problem.details)
        # All the forks' options lie in one array, each fork's from its own start.
        state["slots"] = np.array([slot for fork in forks for slot in fork.slots], dtype=np.intp)
        state["starts"] = np.cumsum([0, *(len(fork.slots) for fork in forks)])
        state["depth"] = max((fork.depth for fork in forks), default=0)
        for fork in forks:
            y = fork.option_of[problem.y].astype(np.intp)
            classes = [option[0] if option else "(ends here)" for option in fork.options]
            name = kind.separator.join(fork.path) or "(root)"
            yield problem.derive(rows=y >= 0, y=y[y >= 0], classes=classes, name=name)

    @hookimpl
    def transform_prediction(self, models: Models, problem: Problem, state: State, want: Want) -> Rounds:
        if want == "probabilities":
            return Prediction(probabilities=(yield from _products(models, problem, state)))
        k = problem.n_classes
        slot = np.full(problem.n_rows, k + len(models) - 1)
        while len(rows := np.flatnonzero(slot >= k)):
            forks = slot[rows] - k
            options = yield models.ask(problem.derive(rows=rows), which=forks)
            slot[rows] = state["slots"][state["starts"][forks] + options]
        return Prediction(labels=slot)

    @hookimpl
    def guarantee(self, k: Number, evidence: Evidence | None) -> Guarantee:
        # A wrong path has a first wrong choice, made at a parent on the true path.
        depth = evidence.state["depth"] if evidence else formula("depth")
        note = "depth is the most choices on one path, and every parent is taken to have c options"
        return Guarantee.linear(
            depth, consistent=False, mass=depth, models=k - 1, asked=depth, classes=formula("c"), note=note
        )


def _products(models: Models, problem: Problem, state: State) -> Rounds:
    k, slots, starts = problem.n_classes, state["slots"], state["starts"]
    reached = np.ones((problem.n_rows, k + len(models)))
    for fork in reversed(range(len(models))):
        chances = yield models[fork].ask(problem, "probabilities")
        reached[:, slots[starts[fork] : starts[fork + 1]]] = reached[:, [k + fork]] * chances
    return reached[:, :k]
