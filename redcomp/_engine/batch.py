"""Fits one batch of leaves: fused if its learner offers to, or else one by one."""

import functools
import math
import re
from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeVar

import numpy as np
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning

from .._plan.steps import LearnerStep
from ..plugin import Block, Features, LeafData
from ..plugin._features import count_rows, take_rows
from ..plugin._warnings import Caught, recording
from .blocks import EstimatorBlock, FittedEstimator, error_context
from .ordinary import EstimatorFitter, Job
from .progress import ProgressBar
from .warning_log import WarningLog
from .workers import Workers

Result = TypeVar("Result")

_HUGE = 1e6
_TASKS_PER_WORKER = 8  # enough to even out leaves of unequal size
_SMALL_CELLS = 2**20  # rows times columns over all leaves: fused, less work than starting a process


class LeafBatch:
    """The engine's side of `redcomp.plugin.Batch`."""

    def __init__(
        self,
        step: LearnerStep,
        X: Any,
        jobs: list[Job],
        workers: Workers,
        progress: ProgressBar,
        log: WarningLog,
    ) -> None:
        self._source, self._first = X, jobs[0]
        if len(jobs) == 1 and jobs[0].columns:  # with nothing to share, added columns can simply be part of X
            X = Features(X, jobs[0].rows, jobs[0].columns).matrix()
            jobs = [jobs[0]._replace(rows=None, columns=())]
        self.estimator, self.kind, self.X = step.estimator, step.kind, X
        self.leaves: Sequence[LeafData] = [LeafData(job.rows, job.y, job.weight) for job in jobs]
        self._step, self._jobs = step, jobs
        self._workers, self._progress, self._log = workers, progress, log
        self._finished: set[int] = set()

    def fit(self, *, fuse: bool) -> Block:
        if fuse and not any(job.columns for job in self._jobs):
            block = self._step.learner.fit_batch(self)
            if block is not None:
                self._finish(range(len(self._jobs)))
                return block
        return EstimatorBlock(self.kind, self._fit_members(range(len(self._jobs))))

    def map(
        self, function: Callable[[Any, Sequence[LeafData]], Result], parts: Sequence[Iterable[int]]
    ) -> list[Result]:
        indices = [list(part) for part in parts]
        tasks = [([self.leaves[i] for i in part], self._jobs[part[0]].place) for part in indices]
        n_rows = sum(self.leaves[i].y.shape[0] for part in indices for i in part)
        small = n_rows * math.prod(getattr(self.X, "shape", ())[1:]) < _SMALL_CELLS
        outcomes = self._run(functools.partial(_run_recorded, function), tasks, small=small)
        results = []
        for (result, caught), part in zip(outcomes, indices, strict=True):
            self._log.record(self._jobs[part[0]].place, caught)
            self._finish(part)
            results.append(result)
        return results

    def fit_each(self, which: Iterable[int]) -> list[Any]:
        return [member.estimator for member in self._fit_members(list(which))]

    def _fit_members(self, which: Sequence[int]) -> list[FittedEstimator]:
        if not which:
            return []
        if self._step.is_linear and getattr(self.estimator, "max_iter", None):
            self._log.record(self._jobs[which[0]].place, _scale_warnings(self.X))
        count = self._workers.count
        is_serial = count == 1 and not self._workers.are_remote
        size = 1 if is_serial else math.ceil(len(which) / (count * _TASKS_PER_WORKER))
        parts = [which[start : start + size] for start in range(0, len(which), size)]
        tasks = [[self._jobs[index] for index in part] for part in parts]
        outcomes = self._run(EstimatorFitter(self.estimator, self.kind).fit_all, tasks)
        members = []
        for outcome, part in zip(outcomes, parts, strict=True):
            self._finish(part)
            for member, caught in outcome:
                members.append(member)
                self._log.record(member.place, [w for w in caught if not self._is_translated(*w)])
        return members

    def _is_translated(self, category: type[Warning], message: str) -> bool:
        return category is FutureWarning and not self._step.translated.keys().isdisjoint(
            re.split(r"\W", message)
        )

    def _run(
        self, function: Callable[[Any, Any], Result], tasks: Sequence[Any], *, small: bool = False
    ) -> Iterable[Result]:
        if self._workers.are_remote and self.X is not self._source:  # send just the added columns
            on_view = functools.partial(_run_on_view, function, self._first.rows, self._first.columns)
            return self._workers.run(on_view, self._source, tasks)
        return self._workers.run(function, self.X, tasks, small=small)

    def _finish(self, which: Iterable[int]) -> None:
        """A leaf that is refitted counts once."""
        before = len(self._finished)
        self._finished.update(which)
        self._progress.advance(len(self._finished) - before)


def _scale_warnings(X: Any) -> Caught:
    """Beside a huge column, an iterative solver stops at once and reports that it has converged."""
    try:
        sample = take_rows(X, np.arange(0, count_rows(X), 1 + count_rows(X) // 256))
        sample = sparse.coo_array(sample if sparse.issparse(sample) else np.asarray(sample, dtype=np.float64))
        largest = np.abs(sample.data).argmax()
    except (TypeError, ValueError):  # the learner will say what is wrong
        return []
    value, column = sample.data[largest], int(sample.coords[-1][largest])
    name = repr(X.columns[column]) if hasattr(X, "columns") else column
    message = (
        f"column {name} reaches {value:.2g}, a scale at which the solver may learn nothing; standardise it"
    )
    return [(ConvergenceWarning, message)] if _HUGE <= abs(value) < math.inf else []


def _run_on_view(
    function: Callable[[Any, Any], Result], rows: Any, columns: tuple[Any, ...], source: Any, task: Any
) -> Result:
    return function(Features(source, rows, columns).matrix(), task)


def _run_recorded(
    function: Callable[[Any, Sequence[LeafData]], Result], X: Any, task: tuple[list[LeafData], str]
) -> tuple[Result, Caught]:
    leaves, place = task
    with error_context(place), recording() as caught:
        return function(X, leaves), caught
