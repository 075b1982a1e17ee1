"""Fits one step of a plan on made-up rows, over constants, to see how it behaves before there are data."""

import warnings
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from .._engine.fitted import Fitted, Leaf
from .._engine.fitting import fit_stack
from .._engine.leaves import LeafFitter
from .._engine.size import declared_count
from .._plan.plan import Plan
from .._plan.steps import LearnerStep, StageStep, Step
from ..plugin import Partitioned, Problem
from ..plugin._features import Views
from ..plugin._scheduler import Scheduler
from .inputs import Rows
from .stack import FittedStack

COLUMNS = 3
_ROWS, _CLASSES, _MOST_MODELS = 40, 3, 500


def rehearsed(step: Step, X: Any = None, leaves: LeafFitter | None = None) -> FittedStack | None:
    """None if that would take long, or if its parameters name the real data's classes or columns."""
    n_models = step.claims(_CLASSES, {}).models if isinstance(step, StageStep) else 1
    if isinstance(n_models, int | float) and n_models > _MOST_MODELS:
        return None
    rng = np.random.default_rng(0)

    def fit_tree(top: Step, problem: Problem, _: LeafFitter, seed: int) -> Fitted:
        return fit_stack(top, problem, leaves or _Constants(top), seed)

    with warnings.catch_warnings(action="ignore"):
        try:
            y, metadata = step.kind.sample(rng, _ROWS, _CLASSES)
            rows = Rows(rng.normal(size=(_ROWS, COLUMNS)) if X is None else X, y, None, metadata)
            return FittedStack.fit(Plan(step), rows, 0, fit_tree, n_jobs=None)
        except Exception:
            return None


class Sight(NamedTuple):
    """What a step has to do with the user's X while it trains."""

    step: Step
    reads: bool
    """Whether it is a stage that needs X itself, and does not only hand rows down."""
    has_all_rows: bool
    """Whether it is sure to get, or to read, all rows at once."""


def sights(step: Step, *, has_all_rows: bool = True) -> Iterator[Sight]:
    """For the steps from this one down, less those whose X a stage has made in this process."""
    if not isinstance(step, StageStep):
        yield Sight(step, False, has_all_rows)
        return
    watched = _Watched(constants := _Constants(step))
    rehearsed(step, Views(_ROWS, lambda takes: watched), constants)
    yield Sight(step, bool(watched.reads), has_all_rows and any(watched.reads))
    for child in step.children:
        handed = [problem.features for below, problem in constants.handed if below is child]
        own = [features.rows for features in handed if isinstance(features.source, Views)]
        if own or not handed:
            gets_all = any(rows is None or len(set(rows)) == _ROWS for rows in own)
            yield from sights(child, has_all_rows=has_all_rows and gets_all and not step.stage.row_limit)


def reader_of_all(plan: Plan) -> Step | None:
    """A stage for which X must fit in this process, however it is partitioned."""
    return next((each.step for each in sights(plan.top) if each.reads and each.has_all_rows), None)


def rehearsed_whole(plan: Plan, real: Step | None = None) -> FittedStack | None:
    """All its stages together, over constants but for the leaves of the `real` learner."""
    is_small = declared_count(plan.top, _CLASSES) <= _MOST_MODELS
    return rehearsed(plan.top, leaves=_OneLearner(real)) if is_small else None


def with_real_leaves(plan: Plan, learner: Step) -> FittedStack | None:
    """Whether leaves fuse depends on the stages above, so these are rehearsed too if they can be."""
    return rehearsed_whole(plan, learner) or rehearsed(learner, leaves=LeafFitter())


class _Watched(Partitioned):
    """Notes when it is gathered. It has no tasks, so that Dask is not needed."""

    def __init__(self, leaves: LeafFitter) -> None:
        super().__init__([None], [_ROWS], Scheduler())
        self._leaves = leaves
        self.reads: list[bool] = []
        """Whether each was certain: once a stage has asked its models, real ones may lead it another way."""

    @property
    def shape(self) -> tuple[int, ...]:
        return len(self), COLUMNS

    def gathered(self) -> Any:
        self.reads.append(not self._leaves.were_asked)
        return np.random.default_rng(0).normal(size=self.shape)


class _OneLearner(LeafFitter):
    def __init__(self, learner: Step | None) -> None:
        super().__init__()
        self._learner = learner

    def known_model(self, step: Step, problem: Problem) -> Leaf | None:
        is_other = isinstance(step, LearnerStep) and step is not self._learner
        return self.add_constant(step, problem) if is_other else None


class _Constants(LeafFitter):
    def __init__(self, top: Step) -> None:
        super().__init__()
        self._top = top
        self.handed: list[tuple[Step, Problem]] = []

    def known_model(self, step: Step, problem: Problem) -> Leaf | None:
        if step is self._top and isinstance(step, StageStep):
            return None
        self.handed.append((step, problem))
        return self.add_constant(step, problem)
