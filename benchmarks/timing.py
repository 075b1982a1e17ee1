"""Times rivals under the same conditions."""

from __future__ import annotations

import gc
import time
from collections.abc import Callable, Sequence

_MOST_REPEATS = 7
_TURN_SECONDS = 0.02
_ENOUGH_SECONDS = 1.0
_FEWEST_REPEATS = 3  # single runs of equal work differ by a fifth on a shared machine


def _turn(call: Callable[[], object], clock: Callable[[], float]) -> float:
    """A quick call repeats, or it would only ever be timed on caches that its rival has just emptied."""
    times: list[float] = []
    while sum(times) < _TURN_SECONDS:
        start = clock()
        call()
        times.append(clock() - start)
    return min(times)


def best_times(
    calls: Sequence[Callable[[], object]], clock: Callable[[], float] = time.perf_counter
) -> list[float]:
    """Each call's shortest time on the clock. They take turns, so that a busy moment favours none."""
    times: list[list[float]] = [[] for _ in calls]
    gc.collect()
    for _ in range(_MOST_REPEATS):
        for call, taken in zip(calls, times, strict=True):
            if len(taken) < _FEWEST_REPEATS or sum(taken) < _ENOUGH_SECONDS:
                taken.append(_turn(call, clock))
    return [min(taken) for taken in times]
