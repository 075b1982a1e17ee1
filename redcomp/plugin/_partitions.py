"""An X that is too large for one process."""

from __future__ import annotations

import copy
import functools
import itertools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, Self, TypeAlias

import numpy as np
from scipy import sparse

from ._formula import show_bytes
from ._rows import concatenate, take_rows
from ._scheduler import Scheduler, Task, constant, recorded, task
from ._types import Array

Places: TypeAlias = "slice | Array"
_Step: TypeAlias = tuple[Callable[..., Any], tuple[Any, ...]]

SMALL_BYTES = 2**27
"""Rows that take no more are fitted sooner in one piece than in passes."""
_PROBED_ROWS = 1000


class Share(NamedTuple):
    """What one partition holds of some rows."""

    rows: Array | None
    """As indices into the partition; None for all of it."""
    places: Places
    """Where those are among the rows that were asked about."""


class _Form(NamedTuple):
    row_shape: tuple[int, ...]
    row_bytes: float
    is_sparse: bool


class TooLargeError(ValueError):
    """Rows had to be gathered in one process, where there was room for only this `share` of them."""

    share = 1.0

    @classmethod
    def of(cls, message: str, share: float) -> Self:
        error = cls(message)
        error.share = share
        return error


class NotGatheredError(TooLargeError):
    @classmethod
    def of_rows(cls, n_rows: int, size: float, room: int) -> Self:
        return cls.of(
            f"{n_rows:,} rows of X are needed in one process, where they would take "
            f"{show_bytes(size)} and there is room for {show_bytes(room)}",
            room / size,
        )

    def blaming(self, stage: str) -> TooLargeError:
        advice = "choose another stage, or train on a sample"
        return TooLargeError.of(f"{stage} reads X itself, so {self}; {advice}", self.share)


class Partitioned:
    """The rows of an X, in partitions that Dask makes and works on where they are.

    A partition is an array, a sparse matrix or a data frame, and is never empty. The functions that are given
    to `map`, `reduce` and `transformed` run on the workers, perhaps more than once. They must not write to
    their arguments.
    """

    def __init__(self, parts: Sequence[Task], sizes: Sequence[int], scheduler: Scheduler) -> None:
        self.scheduler = scheduler
        self._parts = [part for part, size in zip(parts, sizes, strict=True) if size]
        self._bounds = np.cumsum([0, *filter(None, sizes)])
        self._rows: Array | None = None
        self._steps: tuple[_Step, ...] = ()
        self._known: dict[str, _Form] = {}

    def __len__(self) -> int:
        return int(self._bounds[-1]) if self._rows is None else len(self._rows)

    def __getitem__(self, rows: Array) -> Self:
        """These rows, which may repeat and come in any order. None of them moves."""
        rows = np.flatnonzero(rows) if (rows := np.asarray(rows)).dtype == bool else rows
        steps = tuple((function, tuple(each[rows] for each in own)) for function, own in self._steps)
        return self._changed(_rows=rows if self._rows is None else self._rows[rows], _steps=steps)

    def transformed(self, function: Callable[..., Any], *per_row: Any) -> Self:
        """`function(partition, *its rows of per_row)`, done whenever needed. It must work row by row."""
        return self._changed(_steps=(*self._steps, (function, per_row)), _known={})

    @property
    def shape(self) -> tuple[int, ...]:
        return len(self), *self._form.row_shape

    @property
    def is_sparse(self) -> bool:
        return self._form.is_sparse

    @property
    def row_bytes(self) -> float:
        """Going by the first rows."""
        return self._form.row_bytes

    @property
    def places(self) -> list[Places]:
        """For each partition, which rows it holds."""
        return [share.places for _, share in self._layout]

    def split(self, rows: Array | None) -> list[Share]:
        """For each partition, what it holds of these rows. None stands for all."""
        if rows is None:
            return [Share(None, places) for places in self.places]
        bounds, ranks = self._ranks
        return _cut(rows if ranks is None else ranks[rows], bounds)

    def map(self, function: Callable[..., Any], arguments: Sequence[Any] | None = None) -> list[Any]:
        """`function(partition)` for each, or with `arguments`, `function(partition, its argument)`."""
        return self.scheduler.results(self._calls(function, arguments))

    def reduce(
        self,
        function: Callable[..., Any],
        merge: Callable[[list[Any]], Any],
        arguments: Sequence[Any] | None = None,
    ) -> Any:
        """The results of `map`, which `merge` joins on the workers, a few neighbours at a time."""
        return self.scheduler.reduced(self._calls(function, arguments), merge)

    def hold(self, arguments: Sequence[Any]) -> Sequence[Any]:
        """Arguments that many passes need, in a form that is sent to the workers once."""
        return _Held(self.scheduler.keep([constant(argument) for argument in arguments]))

    def to_delayed(self) -> list[Any]:
        """The partitions as `dask.delayed` objects, for a library's own distributed training."""
        return self._beside(lambda i: task("rows", _made, *self._inputs[i]))

    def on_one_worker(self, function: Callable[[Any], Any]) -> Any:
        """`function` of all the rows, gathered on a worker. They must fit there."""
        return self.scheduler.results([self._call_on_whole(function)])[0]

    def _call_on_whole(self, function: Callable[[Any], Any]) -> Task:
        whole = functools.partial(recorded, functools.partial(_on_joined, function, self._ranks[1]))
        return task("gathered", whole, *self.to_delayed())

    def gathered(self) -> Any:
        """All the rows, in this process."""
        if (size := len(self) * self.row_bytes) > (room := self.scheduler.room_here):
            raise NotGatheredError.of_rows(len(self), size, room)
        if not len(self):
            return take_rows(self._first_rows().gathered(), np.zeros(0, np.intp))
        return _joined(self._ranks[1], self.map(_unchanged))

    def _settled(self) -> Self:
        """The same rows, whose transforms so far stay with these partitions, whatever is done next."""
        bounds, ranks = self._ranks
        return self._changed(_parts=self.to_delayed(), _bounds=bounds, _rows=ranks, _steps=())

    def _moved(self, homes: Array) -> Self:
        """The same rows, where those with the same number in `homes` make up a partition."""
        pieces: dict[int, list[tuple[Task, Array]]] = {}
        for number, (rows, places) in self._layout:
            places = _listed(places)
            own, part = homes[places], self._parts[number]
            for home in np.unique(own).tolist():
                chosen = np.flatnonzero(own == home)
                take = functools.partial(take_rows, rows=chosen if rows is None else rows[chosen])
                pieces.setdefault(home, []).append((task("piece", take, part), places[chosen]))
        runs = [pieces[home] for home in sorted(pieces)]
        orders = [np.concatenate([places for _, places in run]) for run in runs]
        parts = [
            task("moved", functools.partial(_on_joined, _unchanged, np.argsort(order)), *(p for p, _ in run))
            for run, order in zip(runs, orders, strict=True)
        ]
        rows = _inverse(np.concatenate([np.sort(order) for order in orders]))
        return self._changed(_parts=parts, _bounds=np.cumsum([0, *map(len, orders)]), _rows=rows)

    @property
    def _homes(self) -> Array:
        """The number of each row's partition."""
        homes = np.empty(len(self), np.int32)
        for number, places in enumerate(self.places):
            homes[places] = number
        return homes

    def _with_whole_groups(self, groups: Array | None) -> Self:
        """The same rows, with each group in the partition of its first row."""
        if groups is None:
            return self
        _, firsts, numbers = np.unique(groups, return_index=True, return_inverse=True)
        wanted = (homes := self._homes)[firsts][numbers]
        return self if (wanted == homes).all() else self._moved(wanted)

    def _changed(self, **fields: Any) -> Self:
        other = copy.copy(self)
        for cached in ("_layout", "_ranks", "_inputs"):
            vars(other).pop(cached, None)
        vars(other).update(fields)
        return other

    @property
    def _form(self) -> _Form:
        if not self._known:
            [self._known["form"]] = self._first_rows().map(_form_of)
        return self._known["form"]

    def _first_rows(self) -> Self:
        if not len(self):
            steps = tuple((function, tuple(map(_one_blank_row, own))) for function, own in self._steps)
            return self._changed(_rows=np.zeros(1, np.intp), _steps=steps)
        return self[_listed(self.places[0])[:_PROBED_ROWS]]

    @functools.cached_property
    def _layout(self) -> list[tuple[int, Share]]:
        """The stored parts that hold any of the rows."""
        if self._rows is None:
            return list(
                enumerate(Share(None, slice(*ends)) for ends in itertools.pairwise(self._bounds.tolist()))
            )
        shares = enumerate(_cut(self._rows, self._bounds))
        return [(number, share) for number, share in shares if share.rows is None or len(share.rows)]

    @functools.cached_property
    def _ranks(self) -> tuple[Array, Array | None]:
        """With the partitions end to end: their bounds, and each row's position, if that is not its own."""
        places = self.places
        bounds = np.cumsum([0, *(p.stop - p.start if isinstance(p, slice) else len(p) for p in places)])
        return bounds, None if isinstance(places[0], slice) else _inverse(
            np.concatenate([*map(_listed, places)])
        )

    @functools.cached_property
    def _inputs(self) -> list[tuple[Task, Task, Task]]:
        """For each partition, the arguments of `_made`."""
        own = [
            (rows, [[each[places] for each in per_row] for _, per_row in self._steps])
            for _, (rows, places) in self._layout
        ]
        functions, *held = self.scheduler.keep(list(map(constant, [[f for f, _ in self._steps], *own])))
        return [
            (self._parts[number], functions, each)
            for (number, _), each in zip(self._layout, held, strict=True)
        ]

    def _calls(self, function: Callable[..., Any], arguments: Sequence[Any] | None) -> list[Task]:
        shared = constant(function)

        def call(i: int) -> Task:
            if arguments is None or isinstance(arguments, _Held):
                return task("pass", _call, shared, *self._inputs[i], *(arguments or ())[i : i + 1])
            return task("pass", functools.partial(_call, given=(arguments[i],)), shared, *self._inputs[i])

        if arguments is not None and len(arguments) != len(self._inputs):
            raise ValueError(f"there are {len(arguments)} arguments for {len(self._inputs)} partitions")
        return self._beside(call)

    def _beside(self, make: Callable[[int], Task]) -> list[Task]:
        return self.scheduler.beside([part for part, _, _ in self._inputs], make)


class _Held(list[Task]):
    pass


def _made(part: Any, functions: list[Callable[..., Any]], own: tuple[Array | None, list[Any]]) -> Any:
    rows, per_row = own
    part = part if rows is None else take_rows(part, rows.astype(np.intp))
    for function, arguments in zip(functions, per_row, strict=True):
        part = function(part, *arguments)
    return part


def _call(function: Callable[..., Any], *inputs: Any, given: tuple[Any, ...] = ()) -> Any:
    return recorded(lambda: function(_made(*inputs[:3]), *inputs[3:], *given))


def _cut(rows: Array, bounds: Array) -> list[Share]:
    """Indices are as short as they can be, since they are sent to the workers."""
    places: list[Places]
    if (rows[1:] >= rows[:-1]).all():
        places = [slice(*ends) for ends in itertools.pairwise(np.searchsorted(rows, bounds).tolist())]
    else:
        owners = np.searchsorted(bounds, rows, side="right") - 1
        ends = np.bincount(owners, minlength=len(bounds) - 1).cumsum()
        places = list(np.split(np.argsort(owners, kind="stable"), ends[:-1]))
    shares = []
    for own, (start, stop) in zip(places, itertools.pairwise(bounds.tolist()), strict=True):
        inside = (rows[own] - start).astype(np.min_scalar_type(stop - start - 1))
        is_whole = len(inside) == stop - start and (inside[1:] > inside[:-1]).all()
        shares.append(Share(None if is_whole else inside, own))
    return shares


def _listed(places: Places) -> Array:
    return np.arange(places.start, places.stop) if isinstance(places, slice) else places


def _inverse(order: Array) -> Array:
    inverse = np.empty(len(order), np.intp)
    inverse[order] = np.arange(len(order))
    return inverse


def _joined(order: Array | None, parts: Sequence[Any]) -> Any:
    whole = parts[0] if len(parts) == 1 else concatenate(list(parts))
    return whole if order is None else take_rows(whole, order)


def _on_joined(function: Callable[[Any], Any], order: Array | None, *parts: Any) -> Any:
    return function(_joined(order, parts))


def _unchanged(part: Any) -> Any:
    return part


def _one_blank_row(values: Any) -> Any:
    blank = np.zeros((1, *values.shape[1:]), values.dtype)
    return sparse.csr_array(blank) if sparse.issparse(values) else blank


def _form_of(part: Any) -> _Form:
    from dask.sizeof import sizeof

    n_rows, *row_shape = part.shape if hasattr(part, "shape") else [len(part)]
    if sparse.issparse(part):
        return _Form(tuple(row_shape), 12 * part.nnz / n_rows + 4, True)
    return _Form(tuple(row_shape), (getattr(part, "nbytes", None) or sizeof(part)) / n_rows, False)
