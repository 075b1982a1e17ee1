"""The one seam through which every leaf passes, in bounded batches."""

import functools
import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from typing import Any

import numpy as np
from scipy import sparse

from .._plan.checks import weight_advice
from .._plan.introspection import weight_arguments
from .._plan.registry import installed
from .._plan.steps import LearnerStep, Step
from ..plugin import Array, Block, Features, Learner, Partitioned, Problem
from ..plugin._features import Views, copied_out, seen_by
from ..plugin._limits import MODELS, affordable
from ..plugin._rows import concatenate, take_rows
from .batch import LeafBatch
from .blocks import ConstantBlock, ViewBlock
from .fitted import Leaf
from .ordinary import Job
from .partitions import PartitionFitter
from .progress import ProgressBar
from .size import ModelCount, declared_count
from .warning_log import WarningLog
from .workers import Workers

_BATCH_LEAVES = 4096
_BATCH_BYTES = 128 * 2**20
_BATCH_BYTES_A_ROW = 24  # of a partitioned X, over which each further batch would need passes of its own
_COST_BITS = 32


class LeafFitter:
    """Collects leaves, and fits them when a batch is full or a stage needs an answer."""

    def __init__(self, *, n_jobs: int | None = None, fuse: bool = True, verbose: bool = False) -> None:
        self._fuse = fuse
        self._progress = ProgressBar(enabled=verbose)
        self._warnings = WarningLog()
        self._workers = Workers(n_jobs, stream=verbose)
        self._on_partitions = PartitionFitter(n_jobs, fuse, self._progress, self._warnings)
        self._constants: dict[Step, ConstantBlock] = defaultdict(ConstantBlock)
        self._batches: dict[tuple[LearnerStep, int, bool], list[tuple[Leaf, Job]]] = defaultdict(list)
        self._sources: dict[int, Any] = {}
        self._latest: tuple[LearnerStep | None, Any, dict[str, Any]] = None, None, {}
        self._counted: set[int] = set()
        self.count = ModelCount()
        self.were_asked = False
        """Whether a stage has put a question to its models, so that what it learned depends on them."""
        self._n_leaves = self._n_bytes = 0
        self._min_rows = functools.cache(lambda step: step.learner.min_rows(step.estimator))
        self._takes_weights = functools.cache(lambda step: bool(weight_arguments(step.estimator)))

    def __enter__(self) -> None:
        self._exit = ExitStack()
        self._exit.enter_context(self._progress)
        self._exit.enter_context(self._workers)

    def __exit__(self, error_type: Any, error: Any, traceback: Any) -> None:
        self._latest = None, None, {}
        self._exit.__exit__(error_type, error, traceback)
        if error is None:
            self._warnings.emit()

    def foresee(self, top: Step, n_classes: int) -> None:
        if self._progress.enabled:
            self._progress.foresee(int(min(declared_count(top, n_classes), MODELS.value)))

    def known_model(self, step: Step, problem: Problem) -> Leaf | None:
        """A model to stand for this step and all below it, so that they need no fit."""
        return None

    def add(self, step: LearnerStep, problem: Problem, seed: int, place: str) -> Leaf:
        weight, totals = learner_weights(problem), _cost_totals(problem)
        if weight is not None and not weight.all():
            problem, weight = problem.derive(rows=weight > 0), weight[weight > 0]
        if not problem.n_rows or step.kind.is_settled(problem):
            return self.add_constant(step, problem)
        if problem.n_rows < (fewest := self._min_rows(step)):
            if type(step.learner).min_rows is Learner.min_rows:  # it is a guess, from a parameter's name
                message = f"a leaf with fewer rows than n_neighbors={fewest} gives one answer for every row"
                self._warnings.record(place, [(UserWarning, message)])
            return self.add_constant(step, problem)
        is_viewed = has_own_view(step, problem)
        features = seen_by(problem.features, step.takes if is_viewed else frozenset())
        if step.learner.needs_variation and _have_equal_rows(features):
            return self.add_constant(step, problem)
        if weight is not None and not self._takes_weights(step):
            raise weights_refused(step)
        leaf = Leaf(step)
        leaf.cost_totals = totals
        job = Job(features.rows, features.columns, problem.y, weight, problem.n_classes, seed, place)
        most_bytes = affordable(_BATCH_BYTES)
        if isinstance(features.source, Partitioned):
            self._on_partitions.check(step, features.source, job)
            most_bytes = max(most_bytes, _BATCH_BYTES_A_ROW * len(features.source))
        elif self._sources and id(features.source) not in self._sources:  # one that a stage built
            self._count_bytes(features.source)
        self._sources[id(features.source)] = features.source
        self._batches[step, id(features.source), is_viewed].append((leaf, job))
        self._n_leaves += 1
        self._count_bytes(job.rows, job.y, job.weight, *job.columns)
        if self._n_leaves >= _BATCH_LEAVES or self._n_bytes >= most_bytes:
            self.flush()
        return leaf

    def add_constant(self, step: Step, problem: Problem) -> Leaf:
        return constant_leaf(step, problem, self._constants[step])

    def flush(self) -> None:
        self.count.add(self._n_leaves)
        self._progress.expect(self._n_leaves)
        for (step, source_id, is_viewed), batch in self._batches.items():
            X, jobs = self._sources[source_id], [job for _, job in batch]
            for block, members in self._fit_batch(step, X, jobs):
                block = ViewBlock(block, step.takes) if is_viewed else block
                for index, (leaf, _) in enumerate(map(batch.__getitem__, members)):
                    leaf.block, leaf.index = block, index
        self._batches.clear()
        self._sources.clear()
        self._counted.clear()
        self._n_leaves = self._n_bytes = 0

    def _fit_batch(self, step: LearnerStep, X: Any, jobs: list[Job]) -> Iterable[tuple[Block, Sequence[int]]]:
        if isinstance(X, Partitioned):
            return self._on_partitions.fit(step, X, jobs)
        batch = LeafBatch(step, X, jobs, self._workers, self._progress, self._warnings, self._memo(step, X))
        return [(batch.fit(fuse=self._fuse), range(len(jobs)))]

    def _memo(self, step: LearnerStep, X: Any) -> dict[str, Any]:
        """Only the latest is kept, since each may hold a large cache."""
        if self._latest[0] is not step or self._latest[1] is not X:
            self._latest = step, X, {}
        return self._latest[2]

    def _count_bytes(self, *parts: Any) -> None:
        for part in parts:
            if part is not None and id(part) not in self._counted:  # leaves share rows and weights
                self._counted.add(id(part))
                self._n_bytes += _size_of(part)


def constant_leaf(step: Step, problem: Problem, block: ConstantBlock) -> Leaf:
    leaf = Leaf(step)
    leaf.block, leaf.index = block, len(block.members)
    block.members.append(step.kind.constant(problem))
    return leaf


def has_own_view(step: LearnerStep, problem: Problem) -> bool:
    """Whether the learner gets a prepared table in another form than the plain one."""
    return isinstance(problem.features.source, Views) and bool(step.takes)


def weights_refused(step: LearnerStep) -> ValueError:
    advice = weight_advice(installed(), step.kind_name)
    return ValueError(f"{step.name} takes no sample_weight, and redcomp never drops weights; {advice}")


def _cost_totals(problem: Problem) -> tuple[float, float]:
    if (cost := problem.cost) is None:
        return 0.0, 0.0
    if problem.weight is None:
        return float(cost.sum()), float(problem.n_rows)
    return float(cost @ problem.weight), float(problem.weight.sum())


def _have_equal_rows(features: Features) -> bool:
    X = copied_out(features).source
    if not isinstance(X, Partitioned):
        return _are_all_equal(X)
    firsts = X.map(lambda part: take_rows(part, np.zeros(1, np.intp)) if _are_all_equal(part) else None)
    return all(first is not None for first in firsts) and _are_all_equal(concatenate(firsts))


def _are_all_equal(X: Any) -> bool:
    if sparse.issparse(X):
        return not (X.max(axis=0) != X.min(axis=0)).nnz
    rows = np.asarray(X)
    return bool((rows == rows[:1]).all())


def _size_of(part: Any) -> int:
    """In bytes; roughly, for a data frame or a list."""
    if isinstance(part, np.ndarray):
        return part.nbytes
    if sparse.issparse(part):
        return 2 * int(part.data.nbytes)
    return 8 * math.prod(getattr(part, "shape", [len(part)]))


def learner_weights(problem: Problem) -> Array | None:
    """`weight * cost / average(cost, weights=weight)`, or None if that is 1 for every row."""
    weight, cost = problem.weight, problem.cost
    if cost is None or not problem.n_rows:
        return weight
    if not cost.any():
        return np.zeros(problem.n_rows)
    if (cost == cost[0]).all():
        return weight
    # Costs in another unit leave other rounding errors here, enough to flip a tree's ties. Drop those bits.
    mantissa, exponent = np.frexp(cost / np.average(cost.astype(np.float64), weights=weight))
    relative: Array = np.ldexp(np.round(mantissa * 2.0**_COST_BITS), exponent - _COST_BITS)
    return relative if weight is None else weight * relative
