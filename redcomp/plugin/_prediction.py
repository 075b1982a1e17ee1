"""What travels back up a stack, and how a stage asks for it."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ._problem import Problem
from ._types import Array, Want


@dataclass(slots=True)
class Prediction:
    """One model's answers, a row for each row asked. The kind fills in what it can derive.

    For two-class kinds `scores` and `probabilities` are vectors: a score above 0 means yes, and the
    probability is that of yes. Other kinds have a column per class, and a higher score is better.
    Where a problem carries costs, its probabilities are tilted by them; the stage that made the
    costs undoes the tilt.
    """

    labels: Any = None
    scores: Any = None
    probabilities: Any = None
    distances: Any = None
    """From a linear two-class model: the signed distance to its boundary, (w·x + b)/‖w‖.

    From a stage whose scores are votes: for each class, how far inside its own boundaries the row lies.
    For costsensitive: minus what each class is expected to cost beyond the cheapest, in the costs' own unit.
    """


class Predictions:
    """The answers of all of a stage's models, with one model per column (axis 1).

    Nothing is computed until it is read. If you need scores and labels, read scores first: most
    models give their labels along with them.
    """

    def __init__(self, ask: Callable[[Want], Prediction]) -> None:
        self._ask = ask
        self._known = Prediction()

    @property
    def weights(self) -> Array | None:
        """For `Algebra.combine`: how much each model counts, on any scale. None if all count alike."""
        return None

    def get(self, want: Want) -> Array:
        if getattr(self._known, want) is None:
            answer = self._ask(want)
            setattr(self._known, want, getattr(answer, want))
            if want == "scores" and self._known.labels is None:
                self._known.labels = answer.labels
        values: Array = getattr(self._known, want)
        return values

    @property
    def labels(self) -> Array:
        return self.get("labels")

    @property
    def scores(self) -> Array:
        return self.get("scores")

    @property
    def probabilities(self) -> Array:
        return self.get("probabilities")


class Question(NamedTuple):
    """Yielded by a stage; the engine sends back an array."""

    asked: Model | Models
    problem: Problem
    want: Want
    which: Array | None = None


class Model:
    """The solution of one sub-problem, however many stages lie below."""

    __slots__ = ()

    @property
    def offers(self) -> frozenset[str]:
        """What it can answer with, for a stage that takes the best form on offer."""
        raise NotImplementedError

    def ask(self, problem: Problem, want: Want = "labels") -> Question:
        """Yield this to receive the model's answers for the problem's rows."""
        return Question(self, problem, want)


class Models:
    """The solutions of several sub-problems, in the order in which they were handed down."""

    def __init__(self, models: Iterable[Model]) -> None:
        self._models = list(models)

    def __len__(self) -> int:
        return len(self._models)

    def __iter__(self) -> Iterator[Model]:
        return iter(self._models)

    def __getitem__(self, index: int) -> Model:
        return self._models[index]

    def ask(self, problem: Problem, want: Want = "labels", *, which: Array | None = None) -> Question:
        """Yield this to receive every model's answers, one model per column.

        With `which`, row i is put to model `which[i]` alone and the answers come back as if from one
        model. That is how a tree is descended.
        """
        return Question(self, problem, want, which)


def widened(values: Array, known: Array, n_classes: int, want: Want) -> Array:
    """Add columns for the classes that a model never saw: probability 0, or a score below all others.

    `known` has the places of the others, in rising order.
    """
    if len(known) == n_classes:
        return values
    lowest = values.min(axis=1, keepdims=True).astype(np.float64)
    wide: Array = (lowest - 1 if want == "scores" else np.zeros_like(lowest)).repeat(n_classes, axis=1)
    wide[:, known] = values
    return wide
