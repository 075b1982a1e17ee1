"""The plugin guide of 0.1.0. Its `ladder` is `challenge` here, since the example package has one too."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np

from redcomp.plugin import Block, Guarantee, Kind, Learner, Prediction, Range, Stage, hookimpl


@dataclass(frozen=True)
class EachOrNot(Stage):
    """One binary problem per class: is it this class or not?"""

    name, source, target, needs = "each_or_not", "multiclass", "binary", "scores"

    @hookimpl
    def transform_data(self, problem):
        return (problem.derive(y=problem.y == c) for c in range(problem.n_classes))

    @hookimpl
    def transform_prediction(self, predictions):
        return Prediction(scores=predictions.scores)


STAGES = [EachOrNot]


@hookimpl
def redcomp_stages():
    return STAGES


@dataclass(frozen=True)
class Splits(Stage):
    """Split the classes in two at random, several times. The class that fits most answers wins."""

    times: Annotated[int, Range(1)] = 15

    name, source, target = "splits", "multiclass", "binary"

    @hookimpl
    def transform_data(self, problem, state, replay):
        if not replay:
            state["sides"] = problem.rng.choice([-1, 1], (self.times, problem.n_classes))
        return (problem.derive(y=side[problem.y] > 0) for side in state["sides"])

    @hookimpl
    def transform_prediction(self, predictions, state):
        return Prediction(scores=np.where(predictions.labels, 1.0, -1.0) @ state["sides"])


STAGES.append(Splits)


@dataclass(frozen=True)
class Promising(EachOrNot):
    name = "promising"
    boast: Annotated[float, Range(1)] = 1

    @hookimpl
    def guarantee(self, k):
        return Guarantee.linear(k / self.boast, consistent=False, mass=k, models=k)


STAGES.append(Promising)


@dataclass(frozen=True)
class Ladder(Stage):
    """Each class in turn challenges the winner so far."""

    name, source, target, gives = "challenge", "multiclass", "binary", ()

    @hookimpl
    def transform_data(self, problem):
        winner = np.zeros(problem.n_rows, dtype=int)
        for c in range(1, problem.n_classes):
            rows = (problem.y == c) | (problem.y == winner)
            model = yield problem.derive(rows=rows, y=problem.y[rows] == c)
            winner[(yield model.ask(problem))] = c

    @hookimpl
    def transform_prediction(self, models, problem):
        winner = np.zeros(problem.n_rows, dtype=int)
        for c, model in enumerate(models, start=1):
            winner[(yield model.ask(problem))] = c
        return Prediction(labels=winner)


STAGES.append(Ladder)


@dataclass(frozen=True)
class Share(Kind):
    """A number from 0 to 1."""

    name, defaults, default_learner, losses = "share", ("cuts",), "logistic", ("squared_error",)

    def metrics(self, y, predicted, encoding, weight, metadata):
        return {"squared_error": float(np.average((predicted.labels - y) ** 2, weights=weight))}


@dataclass(frozen=True)
class Cuts(Stage):
    """Is it above 0.05? Above 0.15? The answer is the share of models that say yes."""

    name, source, target, gives = "cuts", "share", "binary", ()

    @hookimpl
    def transform_data(self, problem):
        return (problem.derive(y=problem.y > cut) for cut in np.linspace(0.05, 0.95, 10))

    @hookimpl
    def transform_prediction(self, predictions):
        return Prediction(labels=predictions.labels.mean(axis=1))


STAGES.append(Cuts)


@hookimpl
def redcomp_kinds():
    return [Share]


class Priors(Block):
    def __init__(self, yes):
        self.yes = yes

    def answer(self, features, which, want):
        yes = np.tile(self.yes[which], (features.n_rows, 1))
        return Prediction(labels=yes > 0.5, scores=yes - 0.5, probabilities=yes)


class Prior(Learner):
    """A baseline that ignores the features."""

    name = "prior"
    estimators = dict.fromkeys(["binary"], "sklearn.dummy.DummyClassifier")

    def fit_batch(self, batch):
        if batch.estimator.strategy != "prior":
            return None
        return Priors(np.array([np.average(leaf.y, weights=leaf.weight) for leaf in batch.leaves]))


@hookimpl
def redcomp_learners():
    return [Prior]
