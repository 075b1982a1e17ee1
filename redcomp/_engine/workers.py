"""Runs tasks over a shared X, in this process or through joblib."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeVar

import joblib
from sklearn.utils.parallel import Parallel, delayed

Task = TypeVar("Task")
Result = TypeVar("Result")


class Workers:
    """The joblib workers of one fit. They stay up between batches."""

    def __init__(self, n_jobs: int | None, *, stream: bool) -> None:
        self.count: int = joblib.effective_n_jobs(n_jobs)
        self._n_jobs = n_jobs
        self._stream = stream
        self._parallel: Any = None

    def __enter__(self) -> None:
        pass

    def __exit__(self, *details: Any) -> None:
        if self._parallel is not None:
            self._parallel.__exit__(*details)

    def run(self, function: Callable[[Any, Task], Result], X: Any, tasks: Sequence[Task]) -> Iterable[Result]:
        """`function(X, task)` for each task, in order."""
        if self.count == 1 or len(tasks) <= 1:
            return (function(X, task) for task in tasks)
        results: Iterable[Result] = self._pool()(delayed(function)(X, task) for task in tasks)
        return results

    def _pool(self) -> Any:
        if self._parallel is None:
            # Not every backend can stream results, and only the progress bar needs that.
            return_as = "generator" if self._stream else "list"
            self._parallel = Parallel(self._n_jobs, return_as=return_as).__enter__()
        return self._parallel
