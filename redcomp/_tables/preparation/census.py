"""The first pass over the training rows: all that can be learned without their targets."""

from __future__ import annotations

import functools
import sys
from typing import NamedTuple

import numpy as np

from ...plugin import Array
from ..columns import Columns, Typed
from .assembly import column_of
from .gauges import lengths
from .passes import summarised
from .spread import Spread, sampled_rows
from .tally import Tally

_MOST_LEVELS_IN_PARTITIONS = 100_000  # every partition's view needs them all
_MOST_TEXTS, _MOST_CHARACTERS = 50_000, 2**25  # to choose the terms from


class Census(NamedTuple):
    numbers: Spread
    categories: list[Tally]
    texts: list[Tally]
    with_clock: list[int]
    """The positions, among the numbers, of dates and times that are not all midnight."""
    lengths: Array
    """Of each text column's cells, in the rows that the numbers' sample has."""

    @classmethod
    def of(cls, columns: Typed) -> Census:
        schema = columns.schema
        most = sys.maxsize if isinstance(columns, Columns) else _MOST_LEVELS_IN_PARTITIONS
        is_sampled = sampled_rows(len(columns), len(schema.sources), is_sparse=schema.is_sparse)
        count, merge = functools.partial(_counted, most), functools.partial(_merged, most)
        census: Census = summarised(columns, count, merge, is_sampled)
        return census


def _counted(most_levels: int, columns: Columns, is_sampled: Array | None) -> Census:
    schema = columns.schema
    moments = len(schema.numbers) + np.arange(len(schema.dates + schema.times))
    return Census(
        Spread.of(columns.numbers, is_sampled),
        [Tally.of(cells).commonest(most_levels) for cells in columns.categories],
        [Tally.of(cells).sample(_MOST_TEXTS, _MOST_CHARACTERS) for cells in columns.texts],
        [j for j in moments.tolist() if (column_of(columns.numbers, j) % 1 > 0).any()],
        lengths(columns.texts, slice(None) if is_sampled is None else is_sampled, len(columns)),
    )


def _merged(most_levels: int, parts: list[Census]) -> Census:
    numbers, categories, texts, with_clock, text_lengths = zip(*parts, strict=True)
    return Census(
        Spread.merged(numbers),
        [Tally.merged(each).commonest(most_levels) for each in zip(*categories, strict=True)],
        [Tally.merged(each).sample(_MOST_TEXTS, _MOST_CHARACTERS) for each in zip(*texts, strict=True)],
        sorted(set().union(*with_clock)),
        np.hstack(text_lengths),
    )
