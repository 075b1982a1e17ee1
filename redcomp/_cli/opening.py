"""Whether DATA is read into memory, to disk, or by the workers of a cluster."""

from __future__ import annotations

import functools
import math
import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import pyarrow
from pyarrow import compute

from .._engine.progress import ProgressBar
from .._tables import partitions
from .._tables.cells import is_list, is_text
from .._tables.extents import Extent, measure, pieces
from .._tables.files import File, find_files, is_many
from .._tables.numbers import written
from .._tables.partitions import Parts, Piece
from .._tables.reading import announce, like_first, read_files, read_table
from .._tables.style import Style
from .._tables.table import Request, Table, matching
from ..plugin._formula import show_bytes
from ..plugin._limits import free_memory
from ..plugin._scheduler import Scheduler, constant, watcher
from .room import Room

if TYPE_CHECKING:
    from .._plan.plan import Plan

_ROW_BYTES, _CARRIED_CELL_BYTES = 48, 16  # targets, row numbers and a pass's answers, in this process
_PARTITION_COPIES = 16  # in double precision, prepared, and what a learner makes of that
_MOST_MARKS = 50  # the numbers that a category or a text may become
_FIRST_ROWS = 2000


def open_data(
    room: Room, data: Path, style: Style, request: Request, plan: Plan | None = None
) -> Table | Parts:
    """The whole table if it belongs in memory, and otherwise its pieces, if a `plan` can train on those."""
    files = find_files(data)
    whole = Extent.of(extents := measure(files, style, request))
    if room.size and is_pipe(data):
        raise ValueError("--memory may read DATA twice, so it takes no pipe; save the rows as a file")
    left = room.left() if room.size else free_memory()
    if plan and whole.least_bytes > left:
        from .._model.rehearsal import reader_of_all

        if reader := reader_of_all(plan):
            why = f"{reader.call} reads X itself, so X must fit in your process"
            refuse_if_larger(data, whole, left, f"{why}; choose another stage, or train on a sample")
    fits = (whole.ample_bytes if room.size else whole.least_bytes) <= left
    has_parts = room.client is not None or room.size
    if whole.streams and has_parts and (not fits or (room.client is not None and is_many(data))):
        return _parts(room, data, extents, style, request)
    refuse_if_larger(data, whole, left, "give --memory SIZE, such as --memory 2GB, to read it in partitions")
    if room.size:
        room.reserve(8 * whole.n_cells, f"for {data}")
    return read_table(data, style, request)


def pieces_for(room: Room, extents: Sequence[Extent], n_bytes: float) -> list[Extent]:
    """On a cluster, with paths that hold in any working directory."""
    runs = pieces(extents, n_bytes)
    if room.client is None:
        return runs
    return [run._replace(files=tuple(f._replace(path=f.path.absolute()) for f in run.files)) for run in runs]


def _parts(room: Room, data: Path, extents: list[Extent], style: Style, request: Request) -> Parts:
    whole = Extent.of(extents)
    n_rows = room.chunk_rows(extents, whole.width)
    head = first_rows(whole, style, request._replace(rows=min(n_rows, _FIRST_ROWS)), data)
    growth = max(1, _prepared_width(head) / max(1, whole.width))
    n_rows, n_bytes = max(1, int(n_rows / growth)), partitions.PARTITION_BYTES / growth
    if room.size:
        wanted = whole.n_rows * (_ROW_BYTES + _carried_bytes(head, request))
        room.reserve(wanted, f"for the targets of about {whole.n_rows:,.0f} rows")
        if room.client is None:
            n_bytes = min(n_bytes, room.left() / _PARTITION_COPIES / room.n_threads / growth)
            n_rows = max(1, min(n_rows, int(n_bytes / 8 / max(1, whole.width))))
    scheduler = Scheduler(room.client, room.size and room.left(), room.n_threads)
    runs = pieces_for(room, extents, n_bytes)
    if room.client is not None:
        _check_pieces_fit(runs, scheduler)
    return Parts(
        str(data),
        head,
        [Piece(constant(r.files), r.n_rows, max(1, math.ceil(r.typed_bytes / n_bytes))) for r in runs],
        functools.partial(read_piece, style, like_first(request, head)._replace(rows=n_rows), data),
        scheduler,
        n_bytes,
    )


def is_pipe(data: Path) -> bool:
    return str(data) == "-" or data.is_fifo()


def first_rows(whole: Extent, style: Style, request: Request, data: Path) -> Table:
    with closing(read_files(whole.files, style, request, data)) as tables:
        head = next(tables)
    announce(str(data), head, len(whole.files))
    pyarrow.default_memory_pool().release_unused()
    return head


def read_piece(style: Style, request: Request, data: Path, files: Sequence[File]) -> Iterator[Table]:
    if absent := [file.path for file in files if not os.path.exists(file.path)]:
        raise ValueError(
            f"a worker cannot see {absent[0]}; every worker needs the files, under the same path"
        )
    return read_files(files, style, request, data)


def refuse_if_larger(data: Path, whole: Extent, left: float, mend: str) -> None:
    if whole.least_bytes > left:
        mend = mend if whole.streams else "--memory reads only CSV, JSON Lines and Parquet in partitions"
        raise ValueError(
            f"{data} would take at least {show_bytes(whole.least_bytes)} in memory, "
            f"and there is room for {show_bytes(max(0, left))}; {mend}"
        )


@contextmanager
def progress(title: str, *, enabled: bool = True) -> Iterator[None]:
    """On a terminal, a bar for what `watcher` is told."""
    bar = ProgressBar(enabled=enabled and sys.stderr.isatty(), title=title)
    with bar, ExitStack() as stack:
        stack.callback(watcher.reset, watcher.set(bar.show if bar.enabled else None))
        yield
    pyarrow.default_memory_pool().release_unused()  # Arrow would keep the file's room for itself


def _carried_bytes(head: Table, request: Request) -> float:
    """For a row's targets and the like. Text that seldom recurs is held whole, and copied as it is read."""
    named = matching(list(head.columns), [*request.expected, *request.used])
    if request.dropped is None:  # a test file, whose features are asked for by name too
        named = matching(list(head.columns), request.expected)
    columns = [head.columns[name] for name in named]
    texts = [column for column in columns if is_text(column.type) and 2 * len(column.unique()) > len(column)]
    n_characters = sum(compute.sum(compute.binary_length(column)).as_py() for column in texts)
    return float(_CARRIED_CELL_BYTES * max(1, len(columns) + len(texts)) + 3 * n_characters / len(head))


def _prepared_width(head: Table) -> float:
    """Roughly how many numbers a row becomes. It is far more than its cells if they are categories."""
    width = 0.0
    for name, column in head.columns.items():
        if is_list(column.type):
            width += len(column.flatten()) / len(head)
        elif is_text(column.type) and (text := written(head, name)).bare is None:
            is_id = len(text.cells.values) == len(head) and not any(" " in cell for cell in text.cells.values)
            width += 0 if is_id else min(len(text.cells.values), _MOST_MARKS)
        else:
            width += 1
    return width


def _check_pieces_fit(runs: Sequence[Extent], scheduler: Scheduler) -> None:
    largest = max(runs, key=lambda run: run.typed_bytes)
    if largest.typed_bytes > (room := 2.5 * scheduler.room):  # half of a worker
        what = "has a row group that" if largest.files[0].row_groups else "is read by one worker, where it"
        raise ValueError(
            f"{largest.files[0].path} {what} would take {show_bytes(largest.typed_bytes)}, and a "
            f"worker has room for {show_bytes(room)}; split it, or use --memory without --scheduler"
        )
