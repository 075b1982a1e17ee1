"""For stages whose rows have several targets, as those of multilabel and multioutput do."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Literal

import numpy as np

from .. import Array, Bound, Evidence, Guarantee, Number, Problem, Range, Stage


@dataclass(frozen=True)
class ChainBase(Stage):
    """The parameters of a classifier chain: the targets' `order`, and which earlier answers it trains on."""

    order: Literal["given", "random"] | tuple[Annotated[int, Range(0)] | str, ...] = "given"
    train_on: Literal["truth", "predictions"] = "truth"

    adds = ("columns",)

    def positions(self, problem: Problem) -> Array:
        """The targets, in the order in which they are answered. `problem.classes` names the targets."""
        k = problem.n_classes
        if isinstance(self.order, str):
            return problem.rng.permutation(k) if self.order == "random" else np.arange(k)
        if Counter(self.order) == Counter(range(k)):
            return np.array(self.order)
        position = {name: at for at, name in enumerate(problem.classes)}
        found = [position.get(str(name), -1) for name in self.order]
        if sorted(found) != list(range(k)):
            fault = f", and none is named {self.order[found.index(-1)]!r}" if -1 in found else ""
            raise ValueError(
                f"chain's order must list each of the targets 0 to {k - 1} once, or else each of their names"
                f"{fault}; they are {', '.join(problem.classes[:12])}{', ...' * (k > 12)}"
            )
        return np.array(found)


def multiclass_problem(problem: Problem, y: Array, classes: Sequence[str], name: str) -> Problem:
    """A sub-problem with the codes `y`. Rows coded -1, whose class training never saw, are left out."""
    if (y < 0).any():
        problem, y = problem.derive(rows=y >= 0), y[y >= 0]
    return problem.derive(y=y, classes=classes, name=name)


def loss_on(evidence: Evidence, rows: Array) -> float:
    """The part of a stage's loss rate that falls on a mask of rows: the remainder of a bound without them."""
    return float(np.average(evidence.row_losses * rows, weights=evidence.problem.importance))


def powerset_guarantee(is_subset_loss: bool, n_classes: Number, unseen_loss: float, what: str) -> Guarantee:
    """The claims of a stage with one class for each whole answer seen, which its note calls `what`.

    `unseen_loss` is the loss on test rows with any other answer.
    """
    return Guarantee(
        Bound(1, remainder=unseen_loss),
        Bound(1) if is_subset_loss else None,
        consistent=is_subset_loss,
        mass=1,
        models=1,
        classes=n_classes,
        relays=True,
        note=f"it covers only the {what} seen in training",
    )
