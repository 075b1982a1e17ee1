"""Models whose answers are written for them, set directly under a stage."""

import copy
import functools
from collections import defaultdict
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from .._engine.fitted import Fitted, Leaf, Node
from .._engine.fitting import TransformCall
from .._plan.steps import StageStep, Step
from ..plugin import Array, Block, Features, Kind, Prediction, Problem, State, Want
from ._failure import dense, require

_ARBITRARY_ANSWERS = 6


def row_keys(features: Features) -> list[bytes]:
    return [row.tobytes() for row in dense(features.matrix()).astype(np.float64) + 0.0]  # -0.0 becomes 0.0


class Script(Block):
    """One model, a function of the feature row.

    It gives the best answer for the problem's rows with those features or, with the chance `hostility`
    and for features that the problem lacks, the best answer for a few rows drawn at random.
    """

    def __init__(self, kind: Kind, problem: Problem, hostility: float = 0, seed: int = 0) -> None:
        self._kind, self._problem, self._hostility, self._seed = kind, problem, hostility, seed
        self._answers: dict[bytes, Prediction] = {}
        self._arbitrary: dict[int, Prediction] = {}

    @functools.cached_property
    def _rng(self) -> np.random.Generator:
        return np.random.default_rng(self._seed)

    @functools.cached_property
    def _rows(self) -> dict[bytes, list[int]]:
        rows = defaultdict(list)
        for row, key in enumerate(row_keys(self._problem.features)):
            rows[key].append(row)
        return rows

    def answer(self, features: Features, which: Array, want: Want) -> Prediction:
        rows = [self._answer(key) for key in row_keys(features)]
        stacked = {name: np.stack([getattr(row, name) for row in rows]) for name in {want, "labels"}}
        return Prediction(**{name: values.repeat(len(which), axis=1) for name, values in stacked.items()})

    def _answer(self, key: bytes) -> Prediction:
        if key not in self._answers:
            is_best = key in self._rows and not (self._hostility and self._rng.random() < self._hostility)
            self._answers[key] = self._best_for(np.array(self._rows[key])) if is_best else self._any_answer()
        return self._answers[key]

    def _any_answer(self) -> Prediction:
        number, n_rows = int(self._rng.integers(_ARBITRARY_ANSWERS)), self._problem.n_rows
        if number not in self._arbitrary:
            self._arbitrary[number] = self._best_for(self._rng.permutation(n_rows)[: 1 + number // 2])
        return self._arbitrary[number]

    def _best_for(self, rows: Array) -> Prediction:
        return self._kind.constant(self._problem.derive(rows=rows))


def leaf_of(step: Step, block: Block, index: int) -> Leaf:
    leaf = Leaf(step)
    leaf.block, leaf.index = block, index
    return leaf


def scripted(step: Step, problem: Problem, hostility: float = 0, seed: int = 0) -> Leaf:
    return leaf_of(step, Script(step.kind, problem, hostility, seed), 0)


class Solved(NamedTuple):
    """A sub-problem and the model that it was given."""

    problem: Problem
    model: Fitted


Solver = Callable[[Step, Problem], Fitted]


def solver(hostility: float, rng: np.random.Generator) -> Solver:
    return lambda step, problem: scripted(step, problem, hostility, int(rng.integers(2**63)))


class _RecordedCall(TransformCall):
    def __init__(self, step: StageStep, solve: Solver) -> None:
        super().__init__(step)
        self._solve = solve
        self.handed: list[Solved] = []

    def solve(self, step: Step, problem: Problem) -> Fitted:
        step.kind.adopt(problem)
        self.handed.append(Solved(problem, self._solve(step, problem)))
        return self.handed[-1].model


def hand_down(
    step: StageStep, problem: Problem, state: State, solve: Solver, *, replay: bool, seed: int = 0
) -> list[Solved]:
    """Run `transform_data` once. A replay may write to `state` too, so give it a copy."""
    problem._seed, problem._rng = seed, None
    recorder = _RecordedCall(step, solve)
    recorder.transform(problem, state, replay=replay)
    return recorder.handed


def replay_over(
    step: StageStep, problem: Problem, state: State, models: list[Fitted], seed: int = 0
) -> list[Solved]:
    """The sub-problems that these models meet in an audit."""
    waiting = list(reversed(models))
    mismatch = (
        f"it kept {len(models)} sub-problems in training, but hands down others on replay; "
        "what it learned must come back from `state`"
    )

    def next_model(below: Step, sub_problem: Problem) -> Fitted:
        require(sub_problem.keep and waiting and waiting[-1].step is below, mismatch)
        return waiting.pop()

    handed = hand_down(step, problem, state, next_model, replay=True, seed=seed)
    require(not waiting, mismatch)
    return handed


def fit_scripted(
    step: StageStep, problem: Problem, hostility: float, rng: np.random.Generator
) -> tuple[Node, list[Solved]]:
    """The stage over scripted models, and what it handed down in training.

    The models that stay are written for the problems of a replay, since training may only sample those.
    """
    state: State = {}
    solve = solver(hostility, rng)
    trained = hand_down(step, problem, state, solve, replay=False, seed=int(rng.integers(2**63)))
    models = [model for _, model in hand_down(step, problem, copy.deepcopy(state), solve, replay=True)]
    return Node(step, state, models, problem.classes, problem.class_costs), trained
