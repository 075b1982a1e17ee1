"""Dask's arrays and frames as partitions, and answers that are worked out when Dask asks for them."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from ..plugin import Features, Partitioned
from ..plugin._features import count_rows, partitions_of
from ..plugin._partitions import SMALL_BYTES, NotGatheredError
from ..plugin._rows import concatenate
from ..plugin._scheduler import Scheduler, Task, constant, recorded, task
from ..plugin._warnings import recording


def is_lazy(values: Any) -> bool:
    """An array, frame or series of Dask's. Asking does not import it."""
    return hasattr(type(values), "__dask_graph__") and hasattr(type(values), "to_delayed")


def computed(values: Any) -> Any:
    return values if values is None or type(values) is np.ndarray or not is_lazy(values) else values.compute()


def outline(X: Any) -> Any:
    """For scikit-learn's check of widths and names: X, or if it is lazy, its like without rows."""
    if not is_lazy(X):
        return X
    if _is_array(X):
        return np.empty((0, *X.shape[1:]), X.dtype)
    from dask.dataframe.dispatch import make_meta

    return make_meta(X)


def partitioned(X: Any, check: Callable[[Any], Any]) -> Any:
    """X as `Partitioned`, where each partition has been through `check`. A small X is simply loaded.

    On a cluster nothing is loaded here, and the workers keep the partitions for as long as the result lives.
    """
    scheduler = Scheduler.current()
    most_bytes = 0 if scheduler.client else min(SMALL_BYTES, scheduler.room_here)
    n_bytes = X.nbytes if _is_array(X) else math.nan  # also where an array's sizes are unknown
    if n_bytes <= most_bytes:
        return check(X.compute())
    parts = [task("checked", functools.partial(_if_any_rows, check), part) for part in _parts_of(X)]
    parts = scheduler.keep(parts)
    if n_bytes > most_bytes:
        return Partitioned(parts, X.chunks[0], scheduler)
    measure = functools.partial(recorded, _measured, most_bytes / len(parts))
    sizes, kept = zip(*scheduler.results([task("size", measure, part) for part in parts]), strict=True)
    small = [part for part, size in zip(kept, sizes, strict=True) if size] or [kept[0]]
    if not any(sizes):
        raise ValueError("X has no rows")
    return Partitioned(parts, sizes, scheduler) if any(p is None for p in small) else concatenate(small)


def lack_of_room(X: Any, weight: Any) -> NotGatheredError | None:
    """Why the rows that count cannot be gathered here. Only a dense array tells its size unread."""
    if not (is_lazy(X) and _is_array(X) and isinstance(X._meta, np.ndarray) and X.ndim and X.nbytes > 0):
        return None
    n_rows = len(X) if weight is None else min(len(X), int(np.count_nonzero(computed(weight))))
    size, room = X.nbytes * n_rows / len(X), Scheduler.current().room_here
    return NotGatheredError.of_rows(n_rows, size, room) if size > room else None


def answer_lazily(X: Any, answer: Callable[[Any], Any]) -> Any:
    """`answer` of each partition, as a collection that is partitioned as X is."""
    parts, shared = _parts_of(X), constant(answer)
    try:
        with recording():
            example = answer(_blank_rows(X))
    except Exception:  # a user's own learner may refuse made-up rows; if the fault is another, it recurs
        example = _first_answers(parts, shared)
    answers = [task("answer", _if_any_rows, shared, part) for part in parts]
    return _collection(X, parts, answers, example)


def answer_groups_lazily(X: Any, features: Features, answer: Callable[[Features], Any]) -> Any:
    """The same, where a row's answer depends on its metadata. A group may go on in other partitions."""
    scheduler, parts = Scheduler.current(), _parts_of(X)
    sizes = scheduler.run([task("size", count_rows, part) for part in parts])
    rows = partitions_of(features.source) or Partitioned([constant(features.source)], [sum(sizes)], scheduler)
    marks = {name: own for name in ("groups", "details") if (own := getattr(features, name)) is not None}
    whole = rows._with_whole_groups(features.groups).transformed(
        functools.partial(_of_view, answer, list(marks)), *marks.values()
    )
    example = whole[np.zeros(1, np.intp)].gathered()
    returned = iter(whole._settled()._moved(np.arange(len(sizes)).repeat(sizes)).to_delayed())
    return _collection(X, parts, [next(returned) if size else constant(None) for size in sizes], example)


def _is_array(X: Any) -> bool:
    return hasattr(type(X), "chunks")


def _parts_of(X: Any) -> list[Task]:
    if not _is_array(X):
        return list(X.to_delayed())
    if not X.ndim:
        raise ValueError("X must have a row for each example, but it is a single number")
    return list(X.rechunk(dict.fromkeys(range(1, X.ndim), -1)).to_delayed().ravel())


def _if_any_rows(function: Callable[[Any], Any], part: Any) -> Any:
    return function(part) if count_rows(part) else None


def _measured(most_bytes: float, part: Any) -> tuple[int, Any]:
    from dask.sizeof import sizeof

    return (0, None) if part is None else (count_rows(part), part if sizeof(part) <= most_bytes else None)


def _of_view(answer: Callable[[Features], Any], names: list[str], part: Any, *marks: Any) -> Any:
    return answer(Features(part, **dict(zip(names, marks, strict=True))))


def _blank_rows(X: Any) -> Any:
    if _is_array(X):
        return np.zeros((1, *X.shape[1:]), X.dtype)
    from dask.dataframe.dispatch import meta_nonempty

    return meta_nonempty(outline(X))


def _first_answers(parts: list[Task], answer: Task) -> Any:
    for part in parts:
        if (found := task("answer", _if_any_rows, answer, part).compute()) is not None:
            return found
    raise ValueError("X has no rows")


def _collection(X: Any, parts: list[Task], answers: list[Task], example: Any) -> Any:
    """A frame if the answers are frames, and otherwise an array."""
    empty = _as_block(example)[:0]
    if hasattr(empty, "index"):
        from dask import dataframe

        return dataframe.from_delayed(
            [
                task("indexed", functools.partial(_indexed, empty), answer, *[part] * (not _is_array(X)))
                for answer, part in zip(answers, parts, strict=True)
            ],
            meta=empty if _is_array(X) else empty.set_axis(outline(X).index),
            divisions=None if _is_array(X) else X.divisions,
            verify_meta=False,
        )
    from dask.array import Array as DaskArray
    from dask.highlevelgraph import HighLevelGraph

    blocks = [task("block", functools.partial(_as_block, otherwise=empty), answer) for answer in answers]
    name, sizes = f"{blocks[0].key}-all", X.chunks[0] if _is_array(X) else (math.nan,) * len(parts)
    # Concatenating the blocks would drop the empty ones.
    keys = {(name, i, *[0] * (empty.ndim - 1)): block.key for i, block in enumerate(blocks)}
    chunks = (sizes, *((width,) for width in empty.shape[1:]))
    return DaskArray(HighLevelGraph.from_collections(name, keys, blocks), name, chunks, meta=empty)


def _as_block(answers: Any, otherwise: Any = None) -> Any:
    if isinstance(answers, list):  # of paths or sets, which must not become a further axis
        return np.fromiter(answers, dtype=object, count=len(answers))
    return otherwise if answers is None else answers


def _indexed(empty: Any, answers: Any, part: Any = None) -> Any:
    answers = empty if answers is None else answers
    return answers if part is None else answers.set_axis(part.index)
