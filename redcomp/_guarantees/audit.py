"""A fitted model's guarantee, checked on rows that it has not seen."""

import functools
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from .._engine.blocks import ConstantBlock
from .._engine.fitted import Fitted
from .._engine.leaves import constant_leaf
from .._engine.predicting import predict_in_chunks
from .._plan.steps import StageStep, Step
from ..plugin import Prediction, Problem
from .promises import PromiseAudit, audit_promise
from .replay import Outcome, Replay, Tally, is_within

_BRIER = "Brier loss"


class StageAudit(NamedTuple):
    """Rates pooled over all the problems that one stage took. `bound` follows from `loss_below`."""

    stage: str
    loss: float
    loss_below: float
    bound: float | None
    holds: bool | None
    measure: str
    measure_below: str


class SubProblem(NamedTuple):
    """`errors` counts its test rows with any loss; `share` is its part of its siblings' summed loss."""

    stage: str
    name: str
    errors: float
    share: float

    def __str__(self) -> str:
        return f"{self.name}: {self.errors:,.6g} error{'' if self.errors == 1 else 's'}"


@dataclass(frozen=True)
class Audit:
    """`loss` is the rate of `measure` on the test rows, and `bound` what the leaves' losses allow it to be.

    `holds` is False if any stage breaks its bound, None if some stage has none, and otherwise True.
    `unseen` is the share of rows whose class training never saw: no bound covers those, so they are added
    to both sides. `costliest` lists the sub-problems that have any loss, the worst first. `promise` is the
    test of what the first stage promises about new rows, if it does; `holds` then goes by that too.
    `blind` is the loss of giving all rows one answer; a bound that is no lower says nothing.
    """

    loss: float
    bound: float | None
    holds: bool | None
    measure: str
    unseen: float
    stages: tuple[StageAudit, ...]
    costliest: tuple[SubProblem, ...]
    promise: PromiseAudit | None = None
    blind: float | None = None

    def __str__(self) -> str:
        def verdict(loss: float, bound: float | None, holds: bool | None) -> str:
            outcome = "FAILS" if holds is False else "holds"
            return f"{loss:.4g}, " + ("no bound" if bound is None else f"bound {bound:.4g}: {outcome}")

        is_within_bound = self.bound is None or is_within(self.loss, self.bound, 1)
        lines = [str(self.promise)] if self.promise else []
        lines.append(f"{self.measure} {verdict(self.loss, self.bound, is_within_bound)}")
        for s in self.stages:
            below = f"{s.measure_below} below {s.loss_below:.4g}"
            lines.append(f"  {s.stage}: {below}; {s.measure} {verdict(s.loss, s.bound, s.holds)}")
        return "\n".join([*lines, *(f"  {sub_problem}" for sub_problem in self.costliest[:5])])


def audit_problem(root: Fitted, problem: Problem, unseen: Any = None) -> Audit:
    top, lost = root.step, 0.0
    promise = audit_promise(root, problem, functools.partial(predict_in_chunks, root, problem.features))
    # As in training, a row of weight 0 is not there, and so sways no answer in its group.
    present = np.ones(problem.n_rows, dtype=bool) if problem.weight is None else problem.weight > 0
    if unseen is not None and np.any(unseen):
        lost = float(top.kind.row_masses(problem)[unseen].sum())
        if problem.groups is None:
            present &= ~unseen
        else:  # they stay, uncounted, as the context of their neighbours
            problem.weight = np.where(unseen, 0.0, 1.0 if problem.weight is None else problem.weight)
    if not present.all():
        problem = problem.derive(rows=present)
    replay = Replay()
    loss, mass, bound, _ = replay.visit(root, problem, "labels", top.kind.facts)
    visited = [step for step in top.walk() if isinstance(step, StageStep) and step in replay.tallies]
    stages = tuple(_stage_audit(step, replay.tallies[step]) for step in visited)
    holds = None if bound is None else is_within(loss, bound, mass)
    holds = holds if promise is None or holds is False else promise.holds
    return Audit(
        loss=_rate(loss + lost, mass + lost),
        bound=None if bound is None else _rate(bound + lost, mass + lost),
        holds=False if any(stage.holds is False for stage in stages) else holds,
        measure=top.kind.loss_name,
        unseen=_rate(lost, mass + lost),
        stages=stages,
        costliest=_costliest(replay),
        promise=promise,
        blind=None if bound is None or not mass else _rate(_blind_loss(top, problem) + lost, mass + lost),
    )


def _blind_loss(top: Step, problem: Problem) -> float:
    seen = problem
    # -1 is a class that training lacked.
    if isinstance(problem.y, np.ndarray) and problem.y.dtype.kind == "i":
        seen = problem.derive(rows=problem.y.reshape(problem.n_rows, -1).min(axis=1) >= 0)
    labels = predict_in_chunks(constant_leaf(top, seen, ConstantBlock()), problem.features, "labels")
    return float(top.kind.row_masses(problem) @ top.kind.row_losses(problem, Prediction(labels)))


def _stage_audit(step: StageStep, tally: Tally) -> StageAudit:
    return StageAudit(
        stage=step.id,
        loss=_rate(tally.loss, tally.mass),
        loss_below=_rate(tally.loss_below, tally.mass_below),
        bound=None if tally.bound is None else _rate(tally.bound, tally.mass),
        holds=tally.holds,
        measure=_BRIER if tally.of == "probabilities" else step.kind.loss_name,
        measure_below=_BRIER if tally.of_below == "probabilities" else step.pooled[0].kind.loss_name,
    )


def _costliest(replay: Replay) -> tuple[SubProblem, ...]:
    def summarise(step: Step, name: str, outcomes: list[Outcome]) -> SubProblem:
        share = _rate(sum(outcome.loss for outcome in outcomes), replay.tallies[step].loss_below)
        return SubProblem(step.id, name, sum(outcome.errors for outcome in outcomes), share)

    found = [summarise(step, name, outcomes) for (step, name), outcomes in replay.named.items()]
    return tuple(sorted((each for each in found if each.share), key=lambda each: -each.share))


def _rate(total: float, mass: float) -> float:
    return float(total / mass) if mass else 0.0
