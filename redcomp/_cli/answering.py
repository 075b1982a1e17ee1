"""Where `predict` reads and answers its rows: here, or on the workers of a cluster."""

import functools
import itertools
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from .._tables import partitions
from .._tables.extents import Extent
from .._tables.files import File
from .._tables.style import Style
from .._tables.table import NoRowsError, Request
from ..plugin._scheduler import Scheduler, constant, recorded, task, watcher
from .answers import SORT, Answered, Answerer, Rows
from .opening import first_rows, is_pipe, pieces_for, read_piece
from .room import Room

_PIECES_PER_WORKER = 4  # whose answers wait here for their turn


def answers_for(answerer: Answerer, data: Path, room: Room) -> Iterator[Answered]:
    """In the order of the rows. After the last, a note names any columns that are plainly broken."""
    counts = None
    for answered in _answers(answerer, data, room):
        counts = counts.plus(answered.counts) if counts and answered.counts else answered.counts
        yield answered
    answerer.reader.note_faults(counts)


def _answers(answerer: Answerer, data: Path, room: Room) -> Iterator[Answered]:
    reader, style, request = answerer.reader, answerer.reader.style, answerer.request
    whole = Extent.of(extents := reader.measured(data, request, room.size and room.left()))
    if room.size:
        width = max(answerer.row_cells, whole.width)
        request = request._replace(rows=min(request.rows or 1, room.chunk_rows(extents, width)))
    if room.client is None:
        return answerer.answer_all(map(answerer.rows_of, reader.chunks(data, request, extents)))
    if is_pipe(data):
        raise ValueError("with --scheduler the workers read DATA, so it cannot be a pipe")
    # These settle what every worker's rows are like.
    answerer.rows_of(first_rows(whole, style, request, data))
    pieces = pieces_for(room, extents, partitions.PARTITION_BYTES)
    found = _from_workers(answerer, pieces, Scheduler(room.client), style, request, data)
    return _with_no_group_twice(_with_edges_answered(answerer, found))


def _from_workers(
    answerer: Answerer, pieces: list[Extent], scheduler: Scheduler, style: Style, request: Request, data: Path
) -> Iterator[Answered | Rows]:
    [shared] = scheduler.keep([constant(answerer)])
    tell, size, names = watcher.get(), _PIECES_PER_WORKER * scheduler.n_workers, None
    for start in range(0, len(pieces), size):
        wave = pieces[start : start + size]
        answer = (
            functools.partial(recorded, _answer_piece, style, request, data, each.files) for each in wave
        )
        watching = watcher.set(tell and functools.partial(_tell_of_all, tell, start, len(pieces)))
        try:
            results = scheduler.results([task("answer", each, shared) for each in answer])
        finally:
            watcher.reset(watching)
        for piece, items in zip(wave, results, strict=True):
            for item in items:
                if isinstance(item, Answered) and (names := names or item.part.names) != item.part.names:
                    raise ValueError(
                        f"{piece.files[0].path} has other columns to copy than the files before it"
                    )
                yield item


def _tell_of_all(tell: Callable[[int, int], None], before: int, total: int, done: int, _: int) -> None:
    tell(before + done, total)


def _answer_piece(
    style: Style, request: Request, data: Path, files: Sequence[File], answerer: Answerer
) -> list[Answered | Rows]:
    """The first group and the last may go on in other pieces, so their rows go back unanswered."""
    with suppress(NoRowsError):
        chunks = map(answerer.rows_of, read_piece(style, request, data, files))
        first = next(chunks, None)
        if first is None or answerer.group_role not in first.metadata:
            return list(answerer.answer_all(itertools.chain(filter(None, [first]), chunks)))
        rows = functools.reduce(Rows.followed_by, chunks, first)
        groups = rows.metadata[answerer.group_role]
        start, stop = np.flatnonzero(groups == groups[0])[-1] + 1, int((groups == groups[-1]).argmax())
        if start >= stop or pd.Index(groups[start:stop]).isin([*groups[:start], *groups[stop:]]).any():
            return [rows]
        return [
            rows.take(0, start),
            *answerer.answer_all([rows.take(start, stop)]),
            rows.take(stop, len(groups)),
        ]
    return []


def _with_edges_answered(answerer: Answerer, items: Iterator[Answered | Rows]) -> Iterator[Answered]:
    for are_rows, run in itertools.groupby(items, lambda item: isinstance(item, Rows)):
        answer: Any = answerer.answer_all if are_rows else iter
        yield from answer(run)


def _with_no_group_twice(parts: Iterator[Answered]) -> Iterator[Answered]:
    answered = np.empty(0, dtype=np.uint64)
    for part in parts:
        hashes = pd.util.hash_array(part.groups)
        if len(again := answered[pd.Index(answered).isin(hashes)]):
            raise ValueError(
                f"group {part.groups[hashes == again[0]][0]!r} comes back after other groups; {SORT}"
            )
        answered = np.concatenate([answered, hashes])
        yield part
