"""The seam through which every leaf of a stream passes. Lessons wait, and go to each block together."""

import copy
import inspect
from typing import Any

import joblib
import numpy as np
from scipy import sparse

from .._plan.steps import LearnerStep
from ..plugin import Block, Lesson, Problem
from ..plugin._features import Views
from ..plugin._limits import MODELS
from ..plugin.kit.running import running_means
from .blocks import ConstantBlock, EstimatorBlock, FittedEstimator, ViewBlock, without_view
from .fitted import Fitted, Leaf
from .inspecting import leaves_of
from .leaves import has_own_view, weights_refused
from .seeds import estimator_seed, unseeded

_WAITING_ROWS = 2**23  # over all lessons; about 128 MB


class Teacher:
    """It serves one tree for as long as that stays in memory. `start` begins a batch."""

    def __init__(self, root: Fitted) -> None:
        leaves = [leaf for _, leaf in leaves_of(root) if not isinstance(leaf.block, ConstantBlock)]
        self._n_leaves = len(leaves)
        self._open = {(leaf.step, isinstance(leaf.block, ViewBlock)): leaf.block for leaf in leaves}
        """For each step, the block that its new leaves join."""
        for leaf in leaves:
            if type(without_view(leaf.block)).partial_fit is Block.partial_fit:
                raise ValueError(f"the fused leaves of {leaf.step.name} cannot go on; fit with fuse=False")
        self._weighing: set[LearnerStep] = set()
        self.start(None, fuse=True)

    def start(self, n_jobs: int | None, *, fuse: bool) -> None:
        self._n_threads, self._fuse = 1 if n_jobs is None else joblib.effective_n_jobs(n_jobs), fuse
        self._waiting: dict[tuple[Block, int], tuple[Any, list[Lesson]]] = {}
        self._n_rows = 0

    def new_leaf(self, step: LearnerStep, problem: Problem, seed: int, place: str) -> Leaf:
        if self._n_leaves >= MODELS.value:
            raise ValueError(f"this stream needs {self._n_leaves + 1:,} models or more, and {MODELS}")
        is_viewed = has_own_view(step, problem)
        if (step, is_viewed) not in self._open:
            block = step.learner.empty_block(step.estimator, step.kind) if self._fuse else None
            block = block or EstimatorBlock(step.kind, [])
            self._open[step, is_viewed] = ViewBlock(block, step.takes) if is_viewed else block
        leaf = Leaf(step)
        leaf.block = self._open[step, is_viewed]
        block = without_view(leaf.block)
        if isinstance(block, EstimatorBlock):
            leaf.index = len(block.members)
            block.members.append(
                FittedEstimator(_seeded(step.estimator, seed), problem.n_classes, place, None)
            )
        else:
            leaf.index = block.add_leaf()
        self._n_leaves += 1
        return leaf

    def weigh(
        self, step: LearnerStep, problem: Problem, totals: tuple[float, float]
    ) -> tuple[Problem, Any, tuple[float, float]]:
        """The rows that count, their weights with costs over their running mean, and the new cost totals."""
        weight = problem.weight
        if (cost := problem.cost) is not None:
            means, totals = running_means(totals, cost, weight)
            relative = cost / np.where(means > 0, means, 1)
            weight = relative if weight is None else weight * relative
        if weight is not None and not weight.all():
            problem, weight = problem.derive(rows=weight > 0), weight[weight > 0]
        if weight is not None and step not in self._weighing:
            if "sample_weight" not in inspect.signature(step.estimator.partial_fit).parameters:
                raise weights_refused(step)
            self._weighing.add(step)
        return problem, weight, totals

    def teach_plainly(self, leaf: Leaf, problem: Problem) -> bool:
        """The short way, if it applies: the leaf has begun, and there is nothing to weigh."""
        if problem.weight is not None or problem.cost is not None or type(leaf.block) is ConstantBlock:
            return False
        if problem.features.n_rows:
            self.teach(leaf, problem, None)
        return True

    def teach(self, leaf: Leaf, problem: Problem, weight: Any) -> None:
        features = problem.features
        if (waiting := self._waiting.get(key := (leaf.block, id(features.source)))) is None:
            if isinstance(without_view(leaf.block), EstimatorBlock):
                assert isinstance(leaf.step, LearnerStep)
                _check_numbers(leaf.step, features.source)
            waiting = self._waiting[key] = features.source, []
        waiting[1].append(Lesson(leaf.index, features.rows, problem.y, weight, features.columns))
        self._n_rows += features.n_rows
        if self._n_rows > _WAITING_ROWS:
            self.flush()

    def flush(self) -> None:
        waiting, self._waiting, self._n_rows = self._waiting, {}, 0
        for (block, _), (X, lessons) in waiting.items():
            is_plain = isinstance(X, Views) and not isinstance(block, ViewBlock)
            block.partial_fit(X.plain if is_plain else X, lessons, self._n_threads)


def _check_numbers(step: LearnerStep, X: Any) -> None:
    """An estimator checks only its own rows, by when other leaves would have learned theirs."""
    from sklearn.utils import assert_all_finite

    X = X.view(step.takes) if isinstance(X, Views) else X
    values = X.data if sparse.issparse(X) else np.asarray(X)
    if values.dtype.kind in "fi":
        assert_all_finite(values, allow_nan=step.input_tags["allow_nan"], input_name="X")
        if step.input_tags["positive_only"] and (values < 0).any():
            raise ValueError(f"Negative values in data passed to {step.name}")


def _seeded(estimator: Any, seed: int) -> Any:
    unset, estimator = unseeded(estimator), copy.deepcopy(estimator)
    return estimator.set_params(**dict.fromkeys(unset, estimator_seed(seed))) if unset else estimator
