"""`--memory` and `--scheduler`: the room that a command has for rows."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import Any

import psutil
from joblib import effective_n_jobs

from .._tables import partitions
from .._tables.extents import Extent
from ..plugin._formula import show_bytes
from ..plugin._limits import allowance, steady_allocator
from .scheduler import connected

_SIZE = re.compile(r"(\d+(?:\.\d*)?|\.\d+) ?(?:([kmgt])(i?)b?|b)", re.IGNORECASE)
_LIBRARY_BYTES = 70 * 10**6  # Dask and the learners, which are loaded later
_LEAST_WORK_BYTES = 30 * 10**6
_PARSED_CELL_BYTES, _CHUNK_CELLS = 160, 2_000_000
_PAGE_BYTES = 2.5e6  # for each column of a Parquet file that is being read


@contextmanager
def room_for_rows(
    memory: str | None, address: str | None, jobs: int = 1, spare_bytes: int = 0
) -> Iterator[Room]:
    size = None if memory is None else _bytes_in(memory)
    with ExitStack() as stack:
        client = stack.enter_context(connected(address))
        used = psutil.Process().memory_info().rss + _LIBRARY_BYTES + spare_bytes
        room = Room(memory, size, used, client, effective_n_jobs(jobs))
        if size:
            steady_allocator()
            stack.callback(setattr, allowance, "n_bytes", None)
            room.reserve(0)
        yield room


@dataclass
class Room:
    text: str | None
    size: int | None
    """--memory, as typed and in bytes."""
    used: float
    """By the program, and by what was reserved."""
    client: Any
    n_threads: int

    def left(self, wanted: float = 0, what: str = "to work in") -> int:
        """What --memory leaves beside `wanted` bytes more."""
        assert self.size
        if (left := int(self.size - self.used - wanted)) < _LEAST_WORK_BYTES:
            least = math.ceil((self.used + wanted + _LEAST_WORK_BYTES) / 5e7) * 50
            raise ValueError(
                f"--memory {self.text} is too little: the program takes {show_bytes(self.used)}, and needs "
                f"{show_bytes(wanted or _LEAST_WORK_BYTES)} {what}; give at least {least}MB"
            )
        return left

    def reserve(self, wanted: float, what: str = "to work in") -> None:
        allowance.n_bytes = self.left(wanted, what)
        self.used += wanted

    def chunk_rows(self, extents: Sequence[Extent], width: float) -> int:
        """How many rows to parse at once, if each becomes so many numbers."""
        n_cells = min(_CHUNK_CELLS, partitions.PARTITION_BYTES / 12)
        if self.size and self.client is None:
            groups = (each for each in extents if each.files[0].row_groups and each.n_rows)
            pages = max((min(2 * g.raw_bytes, _PAGE_BYTES * g.width) for g in groups), default=0)
            left = self.left(pages * min(self.n_threads, len(extents)), "to read the largest row group")
            n_cells = min(n_cells, left / _PARSED_CELL_BYTES / self.n_threads)
        return max(1, int(n_cells / max(1, width)))


def _bytes_in(text: str) -> int:
    if not (found := _SIZE.fullmatch(text.strip())):
        raise ValueError(f"--memory takes a size such as 500MB, 2GB or 1.5GiB, but got {text!r}")
    power = " kmgt".index((found[2] or " ").lower())
    return max(1, int(float(found[1]) * (1024 if found[3] else 1000) ** power))
