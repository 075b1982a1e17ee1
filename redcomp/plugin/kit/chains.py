"""What the chains over labels and over outputs have in common."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Annotated, Literal

import numpy as np

from .. import Array, Problem, Range, Stage


@dataclass(frozen=True)
class Chained(Stage):
    order: Literal["given", "random"] | tuple[Annotated[int, Range(0)], ...] = "given"
    train_on: Literal["truth", "predictions"] = "truth"

    adds = ("columns",)

    def positions(self, problem: Problem) -> Array:
        """The targets, in the order in which they are answered."""
        k = problem.n_classes
        if isinstance(self.order, str):
            return problem.rng.permutation(k) if self.order == "random" else np.arange(k)
        if sorted(self.order) != list(range(k)):
            raise ValueError(f"chain's order must list each of the targets 0 to {k - 1} once")
        return np.array(self.order)
