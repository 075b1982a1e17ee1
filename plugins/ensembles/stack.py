from collections.abc import Generator, Iterable
from dataclasses import dataclass
from functools import partial
from typing import Annotated, Any

import numpy as np

from redcomp.plugin import (
    Array,
    Branch,
    Guarantee,
    Kind,
    Model,
    Models,
    Prediction,
    Problem,
    Range,
    Rounds,
    Stage,
    State,
    Want,
    branch,
    branches,
    hookimpl,
)
from redcomp.plugin.kit.scores import one_hot

from ._held_out import held_out, split

_LEAST = 1e-4  # a forest's probability of 0 says only that it is small


@dataclass(frozen=True)
class Stack(Stage):
    """Train `over` on the answers that the pipelines given have for the held-out rows of `folds` folds.

    Each member is then one model of all the rows. `over` sees no column of X: only each member's
    log-odds, or failing those its scores or labels, standardised.

    Wolpert (1992), Stacked generalization.
    """

    members: tuple[Branch, ...] = branches()
    over: Branch = branch(default="logistic")
    folds: Annotated[int, Range(2)] = 5

    name, source, target, terminal = "stack", "any", "same", True
    gives, answers_from = ("scores", "probabilities"), "over"

    @classmethod
    def accepts(cls, kind: type[Kind]) -> bool:
        return kind.name in ("binary", "multiclass", "multilabel", "ordinal", "hierarchical")

    @hookimpl
    def transform_data(self, problem: Problem, kind: Kind, state: State, replay: bool) -> Rounds:
        members = yield (problem.derive(branch=member) for member in self.members)
        if replay:
            X = yield from _asked(members, problem, kind)
        else:
            splits, parts = split(problem, self.folds, problem.rng), []
            for member, model in zip(self.members, members, strict=True):
                want, derive = _richest(model, kind), partial(Problem.derive, branch=member)
                parts.append(_columns((yield from held_out(problem, splits, want, derive)), want, problem))
            X = np.hstack(parts)
            state["centre"] = np.average(X, axis=0, weights=problem.weight)
            spread = np.sqrt(np.average((X - state["centre"]) ** 2, axis=0, weights=problem.weight))
            state["spread"] = np.where(spread > 1e-12 * np.abs(X).max(axis=0), spread, 1)
        yield problem.derive(X=(X - state["centre"]) / state["spread"], branch=self.over, name="over")

    @hookimpl
    def transform_prediction(
        self, models: Models, problem: Problem, kind: Kind, state: State, want: Want
    ) -> Rounds:
        *members, over = models
        X = yield from _asked(members, problem, kind)
        asked = problem.derive(X=(X - state["centre"]) / state["spread"])
        answers = {want: (yield over.ask(asked, want))}
        if want == "scores":  # a learner's own decision may differ from the one in its scores
            answers["labels"] = yield over.ask(asked)
        return Prediction(**answers)

    @hookimpl
    def guarantee(self) -> Guarantee:
        note = "its loss is that of over, which can overrule right answers from the members"
        return Guarantee(mass=len(self.members) + 1, models=self.folds + 1, asked=1, note=note)


@dataclass(frozen=True)
class StackOfNumbers(Stack):
    """The same for regression, where `over` sees each member's number, standardised.

    Breiman (1996), Stacked regressions.
    """

    over: Branch = branch(default="ridge")

    primary = False

    @classmethod
    def accepts(cls, kind: type[Kind]) -> bool:
        return kind.name == "regression"


def _richest(model: Model, kind: Kind) -> Want:
    wants: tuple[Want, ...] = ("probabilities", "scores", "labels")
    return next(want for want in wants if want in kind.offers(model.offers))


def _asked(members: Iterable[Model], problem: Problem, kind: Kind) -> Generator[Any, Any, Array]:
    parts = []
    for model in members:
        want = _richest(model, kind)
        parts.append(_columns((yield model.ask(problem, want)), want, problem))
    return np.hstack(parts)


def _columns(answers: Array, want: Want, problem: Problem) -> Array:
    if want == "probabilities":
        p = answers.astype(np.float64).clip(_LEAST, 1 - _LEAST)
        answers = np.log(p / (1 - p))
    elif want == "scores":  # a fold that lacks a class answers with certainty, which would swamp the rest
        answers = np.arcsinh(answers)
    elif answers.dtype.kind == "i":
        answers = one_hot(answers, problem.n_classes)
    return answers.reshape(len(answers), -1).astype(np.float64)
