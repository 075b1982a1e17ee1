"""A stage over scripted models, measured on some rows."""

import copy
from collections.abc import Iterator

import numpy as np

from .._engine.fitted import Fitted, Node
from ..plugin import Array, Evidence, Prediction, Predictions, Problem, Want
from ._failure import section, show
from ._handing_down import name_of
from ._scripted import replay_over, scripted


def masses_of(model: Fitted, problem: Problem) -> Array:
    return model.step.kind.row_masses(problem) if problem.n_rows else np.zeros(0)


def row_losses(model: Fitted, problem: Problem, of: Want = "labels") -> Array:
    if not problem.n_rows:
        return np.zeros(0)
    answer = Prediction(**{of: getattr(model.answer(problem.features, of), of)})
    return np.asarray(model.step.kind.row_losses(problem, answer), dtype=np.float64)


def total_loss(model: Fitted, problem: Problem, of: Want = "labels") -> float:
    return float(masses_of(model, problem) @ row_losses(model, problem, of))


def least_loss(model: Fitted, problem: Problem, of: Want = "labels") -> float:
    """The total loss of the best answer for each distinct row of features."""
    return total_loss(scripted(model.step, problem), problem, of)


class Case:
    """`claims` are the stage's own in the light of these rows, and `loss` is the total that they cover."""

    def __init__(self, node: Node, problem: Problem) -> None:
        step = node.step
        self.node, self.problem = node, problem
        state = copy.deepcopy(node.state)
        handed = replay_over(step, problem, state, node.children)
        self.below = [each for each in handed if each.model.step in step.pooled]
        stated = step.claims(problem.n_classes, step.kind.facts).error
        of: Want = stated.of if stated else "labels"
        masses = np.array([masses_of(model, sub).sum() for sub, model in self.below])
        rates = np.array([total_loss(m, sub, of) for sub, m in self.below]) / np.where(masses, masses, 1)
        predictions = Predictions(lambda want: node.models.answer(problem.features, want))
        own_masses, own_losses = masses_of(node, problem), row_losses(node, problem)
        evidence = Evidence(problem, state, predictions, own_losses, rates, masses)
        self.claims = step.claims(problem.n_classes, step.kind.facts, evidence)
        self.mass, self.mass_below = float(own_masses.sum()), float(masses.sum())
        expected = self.claims.expected_loss
        self.loss = float(own_masses @ own_losses) if expected is None else expected * self.mass

    def __str__(self) -> str:
        title = f"with k = {self.problem.n_classes}, the rows"
        return section(title, self._rows()) + section("the sub-problems", self._sub_problems())

    def _rows(self) -> Iterator[str]:
        node, problem = self.node, self.problem
        given = node.answer(problem.features, "labels").labels
        best = scripted(node.step, problem).answer(problem.features, "labels").labels
        for row, mass in enumerate(masses_of(node, problem)):
            target = "no target" if problem.y is None else f"target {show(problem.y[[row]])}"
            yield (
                f"x = {problem.X[row, 0]:g}, {target}, mass {mass:.3g}: "
                f"answered {show(given[row])}, best {show(best[row])}"
            )

    def _sub_problems(self) -> Iterator[str]:
        for position, (sub, model) in enumerate(self.below):
            if mass := masses_of(model, sub).sum():
                answers = show(model.answer(sub.features, "labels").labels)
                targets = "" if sub.y is None else f"targets {show(sub.y)}, "
                loss = f"loss {total_loss(model, sub):.3g} of mass {mass:.3g}"
                yield f"{name_of(sub, position)}: {targets}answered {answers}, {loss}"
