"""The parts of dates and times that repeat, as a table of them and each row's place in it."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from ...plugin import Array, Traced
from .assembly import Part, column_of, lookup

_CYCLE_MONTHS, _CYCLE_DAYS = 4800, 146_097  # the calendar repeats after 400 years


def calendar_parts(
    numbers: Any, dates: Iterable[int], times: Iterable[int], *, as_waves: bool
) -> Iterator[Part]:
    """A block for each of these columns of the numbers."""
    for parts_of, positions in ((date_parts, dates), (time_parts, times)):
        for position in positions:
            yield lookup(*parts_of(column_of(numbers, position), as_waves=as_waves))


def date_parts(days: Array, *, as_waves: bool) -> tuple[Array, Any]:
    """For a tree: month, day of the month, day of the year and weekday.

    A linear model cannot cut those up, and December lies next to January: it gets waves over the year, the
    share of the month that has passed, and a 0/1 column for each weekday.
    """
    distinct, codes = _distinct(np.floor(days))
    (months, in_month, in_year), weekday = _in_calendar(np.nan_to_num(distinct)), (distinct + 3) % 7
    if as_waves:
        parts = np.column_stack([_waves(in_year / 365.25), in_month / 15 - 1, weekday[:, None] == range(7)])
    else:
        parts = np.column_stack([months % 12 + 1, in_month + 1, in_year + 1, weekday])
    parts[np.isnan(distinct)] = 0 if as_waves else np.nan
    return parts, codes


def time_parts(days: Array, *, as_waves: bool) -> tuple[Array, Any]:
    """For a tree the hour, with its fraction; otherwise waves over the day."""
    seconds, codes = _distinct(np.rint(days % 1 * 86_400))
    return np.nan_to_num(_waves(seconds / 86_400)) if as_waves else seconds[:, None] / 3600, codes


def first_day_of(months: Any) -> Any:
    """Days since 1970 from months since 1970, for a graph, which knows no calendar."""
    starts = np.arange(_CYCLE_MONTHS).astype("datetime64[M]").astype("datetime64[D]").astype(float)
    return (months % _CYCLE_MONTHS).astype(np.int64).look_up(starts) + months // _CYCLE_MONTHS * _CYCLE_DAYS


def _in_calendar(days: Any) -> tuple[Any, Any, Any]:
    """The months since 1970, and the days since the month began and since the year did."""
    if isinstance(days, Traced):
        months = np.rint(days / (_CYCLE_DAYS / _CYCLE_MONTHS))  # the one that begins nearest
        months = months - (days < first_day_of(months))
        return months, days - first_day_of(months), days - first_day_of(months - months % 12)
    dates = days.astype(np.int64).astype("datetime64[D]")
    month, year = dates.astype("datetime64[M]"), dates.astype("datetime64[Y]")
    return month.astype(np.int64), (dates - month).astype(float), (dates - year).astype(float)


def _distinct(values: Any) -> tuple[Any, Any]:
    """A graph works on every row, and has no codes."""
    return (values, None) if isinstance(values, Traced) else np.unique(values, return_inverse=True)


def _waves(share: Array) -> Array:
    angles = 2 * np.pi * (share[:, None] * np.array([1, 2]))
    return np.hstack([np.sin(angles), np.cos(angles)])
