"""Sends test rows down a fitted stack, and holds each stage to its bound."""

import copy
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from .._engine.fitted import Fitted, Node
from .._engine.fitting import TransformCall
from .._engine.predicting import predict_in_chunks
from .._plan.steps import Step
from ..plugin import Array, Evidence, Guarantee, Prediction, Predictions, Problem, State, Want

_ROUNDING = 1e-9


class Outcome(NamedTuple):
    """Totals for one problem. `bound` follows from the leaves' losses alone; None if a stage gives none."""

    loss: float
    mass: float
    bound: float | None
    errors: float = 0
    """The weight of the rows that have any loss."""


@dataclass
class Tally:
    """Totals over all the problems that one stage took."""

    loss: float = 0
    mass: float = 0
    loss_below: float = 0
    mass_below: float = 0
    bound: float | None = 0
    holds: bool | None = True
    of: Want = "labels"
    of_below: Want = "labels"


@dataclass
class Replay:
    tallies: dict[Step, Tally] = field(default_factory=lambda: defaultdict(Tally))
    named: dict[tuple[Step, str], list[Outcome]] = field(default_factory=lambda: defaultdict(list))
    """The outcomes of the highest sub-problems that a stage told apart by name."""

    def visit(
        self, model: Fitted, problem: Problem, of: Want, facts: Mapping[str, Any], *, is_named: bool = False
    ) -> Outcome:
        """`of` is what the stage above really used: labels, the decision in scores, or probabilities."""
        kind = model.step.kind
        kind.adopt(problem)
        masses = kind.row_masses(problem) if problem.n_rows else np.zeros(0)
        if not masses.any():
            return Outcome(0, 0, 0)
        row_losses = _row_losses(model, problem, of)
        loss, mass = float(masses @ row_losses), float(masses.sum())
        is_wrong = (row_losses > 0) & (masses > 0)
        errors = float(is_wrong.sum() if problem.weight is None else problem.weight @ is_wrong)
        if not isinstance(model, Node):
            return Outcome(loss, mass, loss, errors)

        step = model.step
        stated = step.claims(problem.n_classes, facts)
        of_below = _answer_used(model, _for_loss(stated, of), of)
        replayer = _ReplayCall(self, model, of_below, facts, stated, is_named)
        state = replayer.run(problem)
        predictions = Predictions(lambda want: model.models.answer(problem.features, want))
        masses_below = np.array([outcome.mass for outcome in replayer.outcomes])

        def limit(losses_below: list[Any]) -> tuple[float | None, float]:
            """The bound on the total loss that follows from these, and the total that it applies to."""
            if None in losses_below:
                return None, loss
            rates = np.divide(
                losses_below, masses_below, out=np.zeros(len(masses_below)), where=masses_below > 0
            )
            evidence = Evidence(problem, state, predictions, row_losses, rates, masses_below)
            claims = _for_loss(step.claims(problem.n_classes, facts, evidence), of)
            held = loss if claims.expected_loss is None else claims.expected_loss * mass
            # Sub-problems that weigh less than the most they could make the bound tighter.
            room = max(masses_below.sum(), mass * (claims.mass or 0))
            return claims.error and mass * claims.error(sum(losses_below) / room if room else 0), held  # type: ignore[return-value]

        losses_below = [outcome.loss for outcome in replayer.outcomes]
        bounds_below = [outcome.bound for outcome in replayer.outcomes]
        own, held = limit(losses_below)
        composed = own if bounds_below == losses_below else limit(bounds_below)[0]

        tally = self.tallies[step]
        tally.of, tally.of_below = of, of_below
        tally.loss += held
        tally.mass += mass
        tally.loss_below += sum(losses_below)
        tally.mass_below += float(masses_below.sum())
        tally.bound = None if own is None or tally.bound is None else tally.bound + own
        if tally.holds is not False:
            tally.holds = None if own is None else is_within(held, own, mass) and tally.holds
        # The bound of a decoder that tosses coins is for its expected loss, so bad luck goes on top.
        return Outcome(loss, mass, None if composed is None else composed + max(0, loss - held), errors)


def is_within(loss: float, bound: float, mass: float) -> bool:
    return bool(loss <= bound + _ROUNDING * max(bound, mass))


def _for_loss(claims: Guarantee, of: Want) -> Guarantee:
    return (claims.brier or Guarantee()) if of == "probabilities" else claims


def _answer_used(model: Node, claims: Guarantee, of: Want) -> Want:
    if claims.error and claims.error.of == "probabilities":
        return "probabilities"
    if (model.step.passes_through or claims.relays) and of != "probabilities":
        return of
    return "scores" if model.step.stage.needs in ("scores", "distances") else "labels"


def _row_losses(model: Fitted, problem: Problem, of: Want) -> Array:
    kind = model.step.kind
    answers = Prediction(**{of: predict_in_chunks(model, problem.features, of)})
    if of == "scores":  # a learner's own decision may differ from the one in its scores
        kind.complete(answers, "labels", problem.n_classes)
    return np.asarray(kind.row_losses(problem, answers), dtype=np.float64)


@dataclass
class _ReplayCall(TransformCall):
    """Matches the problems that a stage hands down with the models that it kept."""

    _replay: Replay
    _node: Node
    _of: Want
    _facts: Mapping[str, Any]
    _claims: Guarantee
    _is_named: bool

    def __post_init__(self) -> None:
        super().__init__(self._node.step)
        self.outcomes: list[Outcome] = []
        self._children: Iterator[Fitted] = iter(self._node.children)

    def run(self, problem: Problem) -> State:
        """Gives a copy of the stage's state, in which the replay may have left notes for its guarantee."""
        state = copy.deepcopy(self._node.state)
        self.transform(problem, state, replay=True)
        if next(self._children, None) is not None:
            raise self._mismatch()
        return state

    def solve(self, step: Step, problem: Problem) -> Fitted:
        model = next(self._children, None) if problem.keep else None
        if model is None or model.step is not step:
            raise self._mismatch()
        if step in self.step.pooled:
            is_told_apart = bool(problem.name) and len(self._node.children) > 1
            facts = self.step.facts_for(step, self._facts, self._claims)
            outcome = self._replay.visit(
                model, problem, self._of, facts, is_named=self._is_named or is_told_apart
            )
            self.outcomes.append(outcome)
            if is_told_apart and not self._is_named:
                self._replay.named[self.step, str(problem.name)].append(outcome)
        return model

    def _mismatch(self) -> TypeError:
        return TypeError(
            f"{self.step.name} handed down other problems on replay than those it kept in training; "
            "what it learned must come back from `state`"
        )
