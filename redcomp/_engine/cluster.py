"""Runs tasks on a Dask cluster. Importing this module needs Dask."""

import contextlib
import functools
import uuid
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from distributed import WorkerPlugin, get_worker
from sklearn import config_context, get_config

from ..plugin._warnings import ignoring


class Cluster:
    """One fit's use of a cluster. Dask places the tasks, and runs those of a lost worker again."""

    def __init__(self, client: Any, options: dict[str, Any]) -> None:
        self._client, self._options = client, options
        self._held: dict[int, tuple[str, Any]] = {}  # keeping X here keeps its id from being reused
        self._futures: list[Any] = []

    def count_threads(self) -> int:
        return max(1, sum(self._client.nthreads().values()))

    def run(self, function: Callable[[Any, Any], Any], X: Any, tasks: Sequence[Any]) -> Iterator[Any]:
        call = functools.partial(_run, function, self._hold(X), get_config())
        # Dask's advice is to scatter a large task, which would then be lost with its worker.
        with ignoring("Sending large graph"):
            self._futures = [
                # Dask would search a task given as an argument, and rebuild its lists and tuples.
                self._client.submit(functools.partial(call, task), key=_unique("leaves"), **self._options)
                for task in tasks
            ]
        while self._futures:
            yield self._futures[0].result()
            del self._futures[0]

    def close(self) -> None:
        # A connection that is lost by now must cost neither the fitted model nor the error on its way up.
        if self._client.status != "running":
            return
        with contextlib.suppress(OSError):
            self._client.cancel(self._futures)
        while self._held:
            _, (name, _) = self._held.popitem()
            with contextlib.suppress(OSError, ValueError):  # ValueError: X never reached the scheduler
                self._client.unregister_worker_plugin(name)

    def _hold(self, X: Any) -> str:
        if id(X) not in self._held:
            name = _unique("X")
            self._held[id(X)] = name, X
            try:
                self._client.register_plugin(_DataPlugin(X), name=name)
            except OSError:  # a worker died as X was on its way, and the others may not have it yet
                self._client.register_plugin(_DataPlugin(X), name=name)
        return self._held[id(X)][0]


class _DataPlugin(WorkerPlugin):  # type: ignore[misc]
    """The scheduler hands a plugin to every worker once, and to each that joins or restarts."""

    def __init__(self, X: Any) -> None:
        self.X = X


def is_worker() -> bool:
    try:
        get_worker()
    except ValueError:
        return False
    return True


def _run(function: Callable[[Any, Any], Any], name: str, config: dict[str, Any], task: Any) -> Any:
    with config_context(**config):
        return function(get_worker().plugins[name].X, task)


def _unique(label: str) -> str:
    return f"redcomp-{label}-{uuid.uuid4().hex}"
