"""Fits one batch of leaves: fused if its learner offers to, or else one by one."""

import functools
import math
import re
from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeVar

import numpy as np
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning

from .._plan.introspection import taken_apart
from .._plan.steps import LearnerStep
from ..plugin import Block, Features, LeafData, Partitioned, is_linear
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
        memo: dict[str, Any],
    ) -> None:
        self._source, self._first, self.memo = X, jobs[0], memo
        # With nothing to share, added columns can simply be part of X.
        is_alone = len(jobs) == 1 and not isinstance(X, Partitioned)
        if is_alone and jobs[0].columns and not step.learner.fuses_added_columns:
            X = Features(X, jobs[0].rows, jobs[0].columns).matrix()
            jobs, self.memo = [jobs[0]._replace(rows=None, columns=())], {}
        self.estimator, self.kind, self.X = step.estimator, step.kind, X
        self.leaves: Sequence[LeafData] = [LeafData(job.rows, job.y, job.weight) for job in jobs]
        self.n_classes: Sequence[int] = [job.n_classes for job in jobs]
        self.columns: Sequence[tuple[Any, ...]] = [job.columns for job in jobs]
        self.n_threads = 1 if workers.are_remote else workers.count
        self._step, self._jobs = step, jobs
        self._workers, self._progress, self._log = workers, progress, log
        self._finished: set[int] = set()
        self._all_members: list[FittedEstimator] = []

    def fit(self, *, fuse: bool) -> Block:
        learner = self._step.learner
        if fuse and (learner.fuses_added_columns or not any(job.columns for job in self._jobs)):
            block = learner.fit_batch(self)
            if block is not None:
                self._finish(range(len(self._jobs)))
                return block
        return EstimatorBlock(self.kind, self._all_members or self._fit_members(range(len(self._jobs))))

    def fit_partitions(self) -> Block:
        block = self._step.learner.fit_partitions(self)
        self._finish(range(len(self._jobs)))
        return block or EstimatorBlock(self.kind, self._all_members)

    def map(
        self,
        function: Callable[..., Result],
        parts: Sequence[Iterable[int]],
        *,
        threads: bool = False,
        arguments: Sequence[tuple[Any, ...]] = (),
    ) -> list[Result]:
        indices = [list(part) for part in parts]
        tasks = [
            (([self.leaves[i] for i in part], *further), self._jobs[part[0]].place)
            for part, further in zip(indices, arguments or [()] * len(indices), strict=True)
        ]
        n_rows = sum(self.leaves[i].y.shape[0] for part in indices for i in part)
        small = n_rows * math.prod(getattr(self.X, "shape", ())[1:]) < _SMALL_CELLS
        outcomes = self._run(
            functools.partial(_run_recorded, function), tasks, small=small and not threads, threads=threads
        )
        results = []
        for (result, caught), part in zip(outcomes, indices, strict=True):
            self._log.record(self._jobs[part[0]].place, caught)
            self._finish(part)
            results.append(result)
        return results

    def fit_each(
        self, which: Iterable[int], *, fit: Callable[..., Any] | None = None, threads: bool = False
    ) -> list[Any]:
        members = self._fit_members(which := list(which), fit, threads)
        if which == list(range(len(self._jobs))):
            self._all_members = members
        return [member.model for member in members]

    def _fit_members(
        self, which: Sequence[int], fit: Callable[..., Any] | None = None, threads: bool = False
    ) -> list[FittedEstimator]:
        if not which:
            return []
        count = self._workers.count
        # Ctrl-C cannot end a thread, and so waits for its task.
        is_in_process = (count == 1 or threads) and not self._workers.are_remote
        size = 1 if is_in_process else math.ceil(len(which) / (count * _TASKS_PER_WORKER))
        parts = [which[start : start + size] for start in range(0, len(which), size)]
        tasks = [[self._jobs[index] for index in part] for part in parts]
        outcomes = self._run(EstimatorFitter(self.estimator, self.kind, fit).fit_all, tasks, threads=threads)
        members = []
        for outcome, part in zip(outcomes, parts, strict=True):
            self._finish(part)
            for member, caught in outcome:
                members.append(member)
                self._log.record(member.place, [w for w in caught if not self._is_translated(*w)])
        self._log.record(members[0].place, _scale_warnings(members[0], self.X, tasks[0][0]))
        return members

    def _is_translated(self, category: type[Warning], message: str) -> bool:
        return category is FutureWarning and not self._step.translated.keys().isdisjoint(
            re.split(r"\W", message)
        )

    def _run(
        self, function: Callable[[Any, Any], Result], tasks: Sequence[Any], **how: bool
    ) -> Iterable[Result]:
        if self._workers.are_remote and self.X is not self._source:  # send just the added columns
            on_view = functools.partial(_run_on_view, function, self._first.rows, self._first.columns)
            return self._workers.run(on_view, self._source, tasks)
        return self._workers.run(function, self.X, tasks, **how)

    def _finish(self, which: Iterable[int]) -> None:
        """A leaf that is refitted counts once."""
        before = len(self._finished)
        self._finished.update(which)
        self._progress.advance(len(self._finished) - before)


def _scale_warnings(member: FittedEstimator, source: Any, job: Job) -> Caught:
    """Beside a huge column, an iterative solver stops at once and reports that it has converged."""
    fronts, solver = taken_apart(member.estimator)
    if not (is_linear(solver) and getattr(solver, "max_iter", None)):
        return []
    features = Features(source, job.rows, job.columns)
    try:
        X = features.take(np.arange(0, features.n_rows, 1 + features.n_rows // 256)).matrix()
        with recording():
            for front in fronts:
                X = member.call(front.transform, X)
        sample = sparse.coo_array(X if sparse.issparse(X) else np.asarray(X, dtype=np.float64))
        largest = np.abs(sample.data).argmax()
    except Exception:  # the fit has succeeded, and a note must not undo that
        return []
    value, column = sample.data[largest], int(sample.coords[-1][largest])
    name = repr(X.columns[column]) if hasattr(X, "columns") else str(column)
    name += " of what the pipeline's last step gets" * bool(fronts)
    message = (
        f"column {name} reaches {value:.2g}, a scale at which the solver may learn nothing; standardise it"
    )
    return [(ConvergenceWarning, message)] if _HUGE <= abs(value) < math.inf else []


def _run_on_view(
    function: Callable[[Any, Any], Result], rows: Any, columns: tuple[Any, ...], source: Any, task: Any
) -> Result:
    return function(Features(source, rows, columns).matrix(), task)


def _run_recorded(
    function: Callable[..., Result], X: Any, task: tuple[tuple[Any, ...], str]
) -> tuple[Result, Caught]:
    arguments, place = task
    with error_context(place), recording() as caught:
        return function(X, *arguments), caught
